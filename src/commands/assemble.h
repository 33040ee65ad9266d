#pragma once

#include "belief/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Turns a method's findings into the candidates, ranking, averages and warnings of `result`.
/// Throws where the model failed at every point.
void assemble_result(const Problem& problem, Findings findings, const Context& context,
                     Result& result);

}  // namespace retrodict::impl
