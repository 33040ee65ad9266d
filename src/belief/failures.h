#pragma once

// What the points at which the model failed mean for a result.

#include "problem/problem.h"

namespace retrodict::impl {

/// The failures of all the candidates, by cause, the commonest first.
std::vector<Failure> gather_failures(const std::vector<CandidatePtr>& candidates);

/// "at a = 1, b = 2: the cause"
std::string describe_failure(const Failure& failure);

/// Whether failed points lie among or beside a candidate's draws, so that they may hide mass.
/// Candidates that share its model runs share its failures.
bool failures_border_on(const Candidate& candidate, const Matrix& draws,
                        const std::vector<CandidatePtr>& all);

}  // namespace retrodict::impl
