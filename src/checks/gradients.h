#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

/// A derivative that is not finite is taken as 0. This counts such points in the candidate's
/// diagnostics. It flags an optimum that is one, since a search stops there whatever the slope,
/// and notes those that fit the data about as well as the answer does.
std::vector<Diagnostic> judge_gradients(const Candidate& candidate, CandidateResult& found);

}  // namespace retrodict::impl
