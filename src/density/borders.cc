#include "density/borders.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr size_t kDrawsCompared = 1000;
constexpr double kLeastRadius = 0.25;   // posterior standard deviations
constexpr double kBorderShare = 0.005;  // of the draws

/// The distance from each of `from` to the nearest of `to` that is not the same point.
Vector nearest_distances(const Matrix& from, const Matrix& to, const Budget& limit) {
  Vector nearest(from.cols(), kInfinity);
  Vector squares(from.cols());
  for (size_t t = 0; t < to.cols(); ++t) {
    limit.require(0);
    std::ranges::fill(squares, 0);
    for (size_t i = 0; i < from.rows(); ++i) {
      const double other = to(i, t);
      for (size_t f = 0; f < from.cols(); ++f)
        squares[f] += (from(i, f) - other) * (from(i, f) - other);
    }
    for (size_t f = 0; f < from.cols(); ++f)
      nearest[f] = squares[f] > 0 && squares[f] < nearest[f] ? squares[f] : nearest[f];
  }
  for (double& distance : nearest) distance = std::sqrt(distance);
  return nearest;
}

}  // namespace

bool borders_on(Matrix points, const Matrix& others, const Budget& limit) {
  Indices spaced;
  for (size_t p = 0; p < points.cols(); p += 1 + points.cols() / kDrawsCompared) {
    if (all_finite(points.column(p))) spaced.push_back(p);
  }
  if (spaced.empty()) return true;
  points = points.columns(spaced);
  Random unused(0);
  const Matrix factor = fit_mixture(points, {}, 1, 1, unused).components()[0].covariance.factor();
  points = solve_lower(factor, points);
  const Vector to_other = nearest_distances(points, solve_lower(factor, others), limit);
  const double radius = std::max(
      kLeastRadius, weighted_quantiles(nearest_distances(points, points, limit), {}, {0.9})[0]);
  return std::ranges::count_if(to_other, [&](double distance) { return distance < radius; }) >
         kBorderShare * points.cols();
}

}  // namespace retrodict::impl
