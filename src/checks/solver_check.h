#pragma once

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Solves a problem's ODE again, with tighter tolerances, at a few points of each posterior. The
/// change in likelihood corrects the evidence, and flags the candidate if it is large. Does
/// nothing for a problem with no ODE.
void check_solver_tolerance(const Description& description, const Problem& problem,
                            const Context& context, Findings& findings);

}  // namespace retrodict::impl
