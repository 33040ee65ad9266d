#pragma once

// What the points at which the model failed mean for a result.

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Lists the failures in `result`, and flags each candidate whose draws they border on, since they
/// may hide mass. Gives the note for failures that border on none. Throws where the model failed
/// at every point.
std::optional<Diagnostic> judge_failures(const Problem& problem, Findings& findings,
                                         const Budget& limit, Result& result);

}  // namespace retrodict::impl
