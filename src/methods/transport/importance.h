#pragma once

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

/// Importance sampling from the prior or from an adapted mixture, with Pareto-smoothed weights.
Inference run_importance(const TargetPtr& target, const Context& context);

}  // namespace retrodict::impl
