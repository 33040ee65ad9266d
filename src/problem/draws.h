#pragma once

// Small samples of a candidate's prior and posterior, for checks and pictures.

#include "problem/problem.h"

namespace retrodict::impl {

/// Draws of the random parameters from a proper prior. They form a Latin hypercube, so the
/// quantiles of an independent parameter are all but exact.
Matrix prior_draws(const Target& target, size_t count, Random random);

/// Up to `most` of the posterior's draws of the random parameters, evenly spaced from the first;
/// for an optimiser, `most` copies of the optimum. No columns where the run found neither.
Matrix posterior_draws(const CandidateResult& candidate, size_t most);

/// As many columns as `posterior_draws` gives, among which at most `distinct` differ. Equal ones
/// stand together, and so share one run of an ODE.
Matrix repeated_draws(const CandidateResult& candidate, size_t most, size_t distinct);

/// Throws Stopped where a call under a limit has done fewer points than it was given. The model's
/// own function may have been interrupted, so the limit need not know why.
void require_whole(size_t done, const Matrix& parameters, const Budget& limit);

}  // namespace retrodict::impl
