#include "optimize/curvature.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

Matrix plus_identity(Matrix a, double amount) {
  for (size_t i = 0; i < a.rows(); ++i) a(i, i) += amount;
  return a;
}

/// Whether every pivot kept a few digits of its own.
bool well_conditioned(const std::optional<Matrix>& lower, const Matrix& a) {
  for (size_t i = 0; lower && i < a.rows(); ++i) {
    if ((*lower)(i, i) * (*lower)(i, i) < 1e-10 * a(i, i)) return false;
  }
  return lower.has_value();
}

}  // namespace

Information::Information(const Matrix& root, Matrix prior_curvature)
    : sum_(transpose(root) * root + prior_curvature), prior_(std::move(prior_curvature)) {
  double slight = 1e-12;
  for (double entry : diagonal(sum_)) {
    if (entry > 0) slight = std::clamp(1e-16 * entry, 1e-100, slight);
  }
  std::optional<Matrix> lower = cholesky(plus_identity(sum_, slight));
  if (well_conditioned(lower, sum_)) {
    least_damped_ = {slight, std::move(*lower)};
    return;
  }
  triangle_ = qr_factor(root);
  least_damped_ = at_least(slight);
}

std::optional<Matrix> Information::factor(double damping) const {
  const Matrix damped = plus_identity(sum_, damping);
  std::optional<Matrix> lower = cholesky(damped);
  if (triangle_.empty() || well_conditioned(lower, damped)) return lower;
  const std::optional<Matrix> rest = cholesky(plus_identity(prior_, damping));
  if (!rest) return lower;
  Matrix stacked = triangle_;
  stacked.append_rows(transpose(*rest));
  return lower_factor(transpose(stacked));
}

Information::Damped Information::at_least(double damping) const {
  // Only the prior can make the matrix indefinite, so its size says where to look.
  const double first_rise = std::max(1e-4 * norm(prior_.values()), 1e-12);
  for (; damping < 1e300; damping = std::max(8 * damping, std::min(first_rise, 0.1))) {
    if (std::optional<Matrix> lower = factor(damping)) return {damping, std::move(*lower)};
  }
  return {1e300, 1e150 * Matrix::identity(sum_.rows())};
}

Information::Damped Information::within(double radius, const Vector& gradient) const {
  Damped damped = least_damped_;
  // Newton's method on 1/length, which rises to the root from below.
  for (int pass = 0; pass < 12; ++pass) {
    const Vector step = solve_cholesky(damped.factor, gradient);
    const double length = norm(step);
    if (length <= 1.2 * radius) return damped;
    const double ratio = length / norm(solve_lower(damped.factor, step));
    const double rise = ratio * ratio * (length - radius) / radius;
    if (!std::isfinite(rise)) break;
    damped = at_least(damped.damping + rise);
  }
  return at_least(damped.damping + norm(gradient) / radius);
}

}  // namespace retrodict::impl
