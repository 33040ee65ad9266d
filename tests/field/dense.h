#pragma once

// What the fields avoid: the whole covariance matrix, and the textbook's formulas with it.

#include "linalg/field/kernel.h"

namespace retrodict::impl {

/// Unit spacing from 0, the first coordinate fastest; a row for each coordinate.
Matrix lattice_points(const Indices& counts);
Matrix dense_covariance(const Kernel& kernel, const Matrix& points);
/// log N(y; 0, covariance)
double log_normal_density(const Vector& y, const Matrix& covariance);
double largest_gap(const Vector& a, const Vector& b);

}  // namespace retrodict::impl
