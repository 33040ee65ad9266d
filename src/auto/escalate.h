#pragma once

#include "auto/explorer.h"

namespace retrodict::impl {

/// For a posterior that no proposal fits: NUTS with bridge sampling, or else SMC.
Inference escalate(const Explorer& explorer, Context context);

/// What an unfinished exploration knows, with no warning yet.
Inference from_pilot(const Target& target, const Pilot& pilot);

}  // namespace retrodict::impl
