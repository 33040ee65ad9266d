#pragma once

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

/// Quadrature on ever finer lattices, for up to four parameters.
Inference run_grid(const TargetPtr& target, const Context& context);

}  // namespace retrodict::impl
