#pragma once

#include "reductions/groups/effects.h"
#include "reductions/groups/marginal.h"
#include "reductions/groups/run_meter.h"

namespace retrodict::impl::groups {

/// Crossed and nested effects, by a Laplace fit with a sparse Cholesky factor. That is exact if
/// they are Gaussian, and is otherwise corrected by annealing. Null if the factor would be too
/// large. The caller holds the graph's mutex.
std::shared_ptr<const Marginal> crossed_marginal(const EffectGraph& graph, bool gaussian,
                                                 RunMeter& meter);

}  // namespace retrodict::impl::groups
