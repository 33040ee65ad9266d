#pragma once

// A method's evidence for a penalised candidate is ∫ likelihood × prior × exp(−penalty). It has to
// be divided by the penalty's constant, ∫ prior × exp(−penalty), whose error then adds to its own.

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// The part of a tolerance that a method may use up, so that the constants have the rest: 1 where
/// there is none.
double method_share_of_tolerance(const std::vector<CandidatePtr>& candidates);

/// Divides each evidence by its constant, and keeps draws of that prior. A candidate that has no
/// evidence is left alone. The context's tolerance is for both errors together.
void normalise_penalties(const std::vector<CandidatePtr>& candidates, const Context& context,
                         Findings& findings);

}  // namespace retrodict::impl
