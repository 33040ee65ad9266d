#pragma once

#include "forward/ode/solve_setup.h"

namespace retrodict::impl {

/// From so many directions in one solve, the adjoint is the cheaper way to a gradient, even for a
/// lone point that leaves most of the lanes idle.
inline constexpr size_t kLeastAdjointDirections = 24;

/// Jᵀ·weights for each of `points`, by following their paths backwards; 0 for the batch's others.
/// Every solve of those points must have succeeded on the lanes. Throws Stopped.
Matrix pull_back_along_paths(SolveBatch& batch, const Indices& points, Matrix weights);

}  // namespace retrodict::impl
