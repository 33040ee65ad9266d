#pragma once

// Sets of equally weighted points, one to a column.

#include <functional>

#include "contract/target.h"
#include "core/random.h"

namespace retrodict::impl {

Vector column_mean(const Matrix& points);
/// The points less their mean, times `factor`.
Matrix deviations(const Matrix& points, double factor = 1);
/// The squared length of each column.
Vector squared_lengths(const Matrix& points);

/// Normal points with a mean of exactly 0 and a covariance (divisor `count`) of exactly I, in
/// mirrored pairs where `count` is even and large enough. Plain draws where it is too small.
Matrix matched_normals(size_t dimension, size_t count, Random& random);

/// Evaluates the members, replacing those at which the model fails by points like the survivors.
/// Throws NoFoothold where there is no survivor.
Evaluation evaluate_survivors(Matrix& members, Random& random,
                              const std::function<Evaluation(const Matrix&)>& evaluate);

}  // namespace retrodict::impl
