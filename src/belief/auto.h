#pragma once

#include "belief/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// The default method: one pool of model runs for all the candidates that can share them. Each
/// must have a random parameter. See docs/architecture.md.
Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context);

}  // namespace retrodict::impl
