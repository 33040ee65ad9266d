#include "forward/simulator/finite_differences.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

/// An input that happens to be near 0 steps by a tenth of its largest size among the points.
double least_step_scale(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest > 0 ? 0.1 * largest : 1;
}

}  // namespace

std::vector<Matrix> difference_jacobians(const Matrix& points, double precision,
                                         const std::function<Matrix(const Matrix&)>& evaluate) {
  const size_t size = points.rows(), count = points.cols();
  Matrix all = points;  // then a copy for each input, with that input moved
  for (size_t i = 0; i < size; ++i) all.append_columns(points);
  for (size_t i = 0; i < size; ++i) {
    const double least = least_step_scale(points.row(i));
    for (double& value : all.row(i).subspan((i + 1) * count, count)) {
      value += std::sqrt(precision) * std::max(std::abs(value), least);
    }
  }
  const Matrix outputs = evaluate(all);
  std::vector<Matrix> jacobians(count, Matrix(outputs.rows(), size));
  for (size_t col = count; col < all.cols(); ++col) {
    const size_t p = col % count, i = col / count - 1;
    for (size_t o = 0; o < outputs.rows(); ++o) {
      const double slope = (outputs(o, col) - outputs(o, p)) / (all(i, col) - all(i, p));
      jacobians[p](o, i) = std::isfinite(slope) ? slope : 0;
    }
  }
  return jacobians;
}

}  // namespace retrodict::impl
