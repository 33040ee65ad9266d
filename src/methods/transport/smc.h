#pragma once

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

/// Tempered sequential Monte Carlo from a proper prior, until the tolerance and the ESS are met.
Inference run_smc(const TargetPtr& target, const Context& context);

/// One pass of `particles` from the prior to the posterior, with no error estimate: equally
/// weighted points in the target's coordinates, for fitting a proposal to. Empty if the model
/// failed at every first particle. Throws Stopped.
Matrix temper_particles(const Target& target, size_t particles, Random random);

}  // namespace retrodict::impl
