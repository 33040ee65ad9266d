#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

/// For a candidate with a flat prior: flags a posterior that appears to have no finite mass, or
/// notes that it may have none. Spends no budget. The user's own code is
/// never called at extreme values, where it might hang or throw.
std::optional<Diagnostic> improper_warning(const Candidate& candidate, const Result& result,
                                           bool has_simulator, const Budget& limit);

}  // namespace retrodict::impl
