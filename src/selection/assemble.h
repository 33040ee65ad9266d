#pragma once

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Turns a method's findings into the candidates, ranking and averages of `result`. It takes their
/// samples, and leaves their diagnostics.
void assemble_result(const Problem& problem, Findings& findings, const Context& context,
                     Result& result);

}  // namespace retrodict::impl
