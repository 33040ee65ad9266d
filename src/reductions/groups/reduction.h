#pragma once

#include "reductions/reduction.h"

namespace retrodict::impl {

/// Integrates out the effects of independent groups, or crossed and nested ones (docs/groups.md).
const Reduction& groups_reduction();

}  // namespace retrodict::impl
