#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

/// The failed points that may hide mass. Where an ODE's solution blows up, and the posterior has
/// died away on the way there, nothing is hidden. Both matrices hold parameters. Throws Stopped.
Matrix without_harmless_blow_ups(const Candidate& candidate, const Matrix& draws, Matrix failed);

}  // namespace retrodict::impl
