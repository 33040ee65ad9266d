#include "field/dense.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

double textbook_correlation(Correlation shape, double r) {
  if (shape == Correlation::rbf) return std::exp(-r * r / 2);
  if (shape == Correlation::matern12) return std::exp(-r);
  const double s = r * std::sqrt(shape == Correlation::matern32 ? 3 : 5);
  return (1 + s + (shape == Correlation::matern52 ? s * s / 3 : 0)) * std::exp(-s);
}

}  // namespace

Matrix lattice_points(const Indices& counts) {
  size_t size = 1;
  for (const size_t count : counts) size *= count;
  Matrix points(counts.size(), size);
  for (size_t i = 0; i < size; ++i) {
    for (size_t d = 0, rest = i; d < counts.size(); rest /= counts[d++])
      points(d, i) = rest % counts[d];
  }
  return points;
}

Matrix dense_covariance(const Kernel& kernel, const Matrix& points) {
  Matrix covariance = kernel.nugget * Matrix::identity(points.cols());
  for (size_t i = 0; i < points.cols(); ++i) {
    for (size_t j = 0; j < points.cols(); ++j) {
      for (const auto& [shape, variance, lengths] : kernel.terms) {
        double r = 0;
        for (size_t d = 0; d < points.rows(); ++d)
          r = std::hypot(r, (points(d, i) - points(d, j)) / lengths[d]);
        covariance(i, j) += variance * textbook_correlation(shape, r);
      }
    }
  }
  return covariance;
}

double log_normal_density(const Vector& y, const Matrix& covariance) {
  const Matrix lower = cholesky(covariance).value();
  return -0.5 * (std::pow(norm(solve_lower(lower, y)), 2) +
                 y.size() * std::log(2 * std::numbers::pi)) -
         log_diagonal(lower);
}

double largest_gap(const Vector& a, const Vector& b) {
  double largest = a.size() == b.size() && all_finite(a) && all_finite(b) ? 0 : kInfinity;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

}  // namespace retrodict::impl
