#pragma once

// From draws of the shared parameters to draws of all of them.

#include "reductions/groups/quasi_sampling.h"
#include "reductions/groups/reduced_problem.h"

namespace retrodict::impl::groups {

/// Draws the effects at each point of an answer for the shared parameters, and corrects it where an
/// ODE was emulated. If the budget ends, only a few of its points are kept.
JointAnswer lift(ReducedProblem& problem, Inference inference);

/// The Laplace fit, for a run that was stopped before it had draws.
JointAnswer lift_laplace_fit(ReducedProblem& problem, const Stopped& stop);

/// Puts the rows of a joint sample in the order of the model's parameters.
void restore_order(const Hierarchy& hierarchy, Matrix& joint);

}  // namespace retrodict::impl::groups
