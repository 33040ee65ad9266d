#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

/// A note for each parameter that looks like an angle and whose draws pile up at both ends of its
/// range: they may be one peak, cut in two, and then its mean lies where there is no mass.
std::vector<Diagnostic> wrapped_angles(const Candidate& candidate, const CandidateResult& found);

}  // namespace retrodict::impl
