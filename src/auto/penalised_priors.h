#pragma once

// A penalised prior is the posterior of a problem with no data, and the constant that normalises it
// is that problem's evidence. So `auto` finds both, and no model is run.

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Whether it has a penalty, on a prior that is proper without it.
bool has_penalty_constant(const Candidate& candidate);

/// An inference for each candidate, over its penalised parameters alone. It keeps to the time of
/// the context's budget, and spends none of its evaluations.
Findings solve_penalised_priors(const std::vector<CandidatePtr>& candidates,
                                const Context& context);

/// Equally weighted draws of all the random parameters, in random order, from the sample of such an
/// inference.
Matrix penalised_prior_draws(const Candidate& candidate, const Sample& sample, size_t count,
                             Random& random);

}  // namespace retrodict::impl
