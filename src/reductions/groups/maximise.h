#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

/// `mle` or `map` of the shared parameters, with the effects integrated out. The effects are then
/// given at the centre of their conditional posterior, with its sds. Throws InputError where there
/// are none that can be integrated out, and Stopped.
Inference maximise_marginal(const Candidate& candidate, bool with_prior, const Context& context);

}  // namespace retrodict::impl
