#pragma once

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// The default method: one pool of model runs for all the candidates that can share them.
/// See docs/architecture.md.
Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context);

/// With nothing random, the evidence is the likelihood. Throws Stopped.
Inference at_fixed_point(const Target& target);

}  // namespace retrodict::impl
