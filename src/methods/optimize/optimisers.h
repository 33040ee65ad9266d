#pragma once

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

/// The maxima of the likelihood, within the prior's support.
Inference run_mle(const TargetPtr& target, const Context& context);
/// The maxima of the posterior density in the user's own parameters.
Inference run_map(const TargetPtr& target, const Context& context);

}  // namespace retrodict::impl
