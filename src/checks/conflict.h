#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

/// The prior-predictive check: a warning, which does not flag, if the data are surprising under
/// every candidate. It starts no simulator and counts no evaluations.
std::optional<Diagnostic> conflict_warning(const Problem& problem, const Result& result,
                                           const Budget& limit);

}  // namespace retrodict::impl
