#pragma once

#include <functional>

#include "core/matrix.h"

namespace retrodict::impl {

/// The Jacobian, outputs × inputs, at each column of `points`, by forward differences. `evaluate`
/// is called once, and gives a column of outputs for each of its points. A step that fails gives
/// a slope of 0.
std::vector<Matrix> difference_jacobians(const Matrix& points, double precision,
                                         const std::function<Matrix(const Matrix&)>& evaluate);

}  // namespace retrodict::impl
