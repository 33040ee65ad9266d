#include "modes/laplace_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

/// The curvature in the frame of `factor`'s columns: the identity, if that is right already.
/// A side with no density is left out; with neither, the direction is taken to be much narrower.
Matrix framed_curvature(const Probe& top, const Matrix& factor, double step,
                        ScaledObjective& objective) {
  const size_t size = factor.rows();
  Matrix points = step * factor;
  points.append_columns(-step * factor);
  const Matrix frame = transpose(factor);
  const Matrix slopes = frame * objective.gradients(shifted(std::move(points), top.point));
  const Vector middle = frame * top.gradient;
  Matrix curvature(size, size);
  for (size_t c = 0; c < size; ++c) {
    const Vector ahead = slopes.column(c), behind = slopes.column(size + c);
    const bool has_ahead = all_finite(ahead), has_behind = all_finite(behind);
    if (!has_ahead && !has_behind) {
      curvature(c, c) = 100;
      continue;
    }
    const double span = has_ahead && has_behind ? 2 * step : step;
    curvature.set_column(
        c, (1 / span) * ((has_behind ? behind : middle) - (has_ahead ? ahead : middle)));
  }
  return curvature;
}

/// No posterior is much wider than a proper prior, whose spread is 1 here.
bool plausible(const Matrix& root, const ScaledObjective& objective) {
  const double widest = objective.traits().proper ? 4 : 1e30;
  for (size_t r = 0; r < root.rows(); ++r) {
    if (!(norm(root.row(r)) < widest)) return false;
  }
  return true;
}

/// The shape for a symmetric curvature in the frame of `factor`.
LaplaceFit reshaped(const Matrix& factor, const Matrix& curvature,
                    const ScaledObjective& objective) {
  if (const std::optional<Matrix> lower = cholesky(curvature)) {
    const Matrix root = solve_lower(*lower, transpose(factor));
    if (std::ranges::min(diagonal(*lower)) > 1e-3 && plausible(transpose(root), objective)) {
      return {Covariance::from_factor(lower_factor(transpose(root)))};
    }
  }
  const Spectrum spectrum = symmetric_spectrum(curvature);
  Matrix axes = transpose(factor * spectrum.vectors);
  LaplaceFit shape;
  for (size_t k = 0; k < axes.rows(); ++k) {
    const double prior = dot(axes.row(k), axes.row(k)), value = spectrum.values[k];
    const double least = objective.traits().proper ? prior / (16.0 * axes.rows()) : 1e-6;
    const double width = 1 / std::sqrt(value > least ? value : std::max(-value, prior));
    for (double& entry : axes.row(k)) entry *= width;
    if (k == 0 && value < -0.1 * prior) shape.escape.assign(axes.row(k).begin(), axes.row(k).end());
  }
  shape.covariance = Covariance::from_factor(lower_factor(transpose(axes)));
  return shape;
}

}  // namespace

LaplaceFit rough_fit(const Stepper& run, const ScaledObjective& objective) {
  const Matrix precision = run.precision_factor();
  if (precision.empty())
    return {
        Covariance::from_sds(Vector(objective.dimension(), std::clamp(run.width(), 1e-12, 1.0)))};
  const Matrix identity = Matrix::identity(objective.dimension());
  Matrix root = solve_lower(precision, identity);
  // Scaled to a unit diagonal, a singular matrix shows itself whatever the parameters' units.
  bool singular = false;
  for (size_t i = 0; i < precision.rows(); ++i) {
    singular = singular || precision(i, i) < 1e-7 * norm(precision.row(i)) ||
               norm(precision.row(i)) < 2e-6 * std::min(1.0, norm(precision.values()));
  }
  if ((singular && !objective.traits().proper) || !plausible(transpose(root), objective)) {
    Matrix stacked = transpose(precision);
    stacked.append_rows(identity);
    root = solve_lower(lower_factor(transpose(stacked)), identity);
  }
  return {Covariance::from_factor(lower_factor(transpose(root)))};
}

LaplaceFit measured_fit(const Stepper& run, bool smooth, ScaledObjective& objective) {
  LaplaceFit shape = rough_fit(run, objective);
  // A short step stays on a thin curved ridge; it grows if the gradient's noise shows.
  constexpr double kShortStep = 2e-4, kNoisyStep = 0.1, kStepGrowth = 50;
  constexpr double kMostAsymmetry = 0.02;  // of the curvature: more is the gradient's noise
  // A fit is measured again in its new frame if a width changed by more than this.
  constexpr double kSmoothChange = 30, kKinkChange = 1.5;
  constexpr int kMostPasses = 5;
  double step = !smooth ? 1 : objective.traits().exact_gradient ? kShortStep : kNoisyStep;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const Matrix factor = shape.covariance.factor();
    const Matrix found = framed_curvature(run.here(), factor, step, objective);
    const Matrix curvature = 0.5 * (found + transpose(found));
    const double size = norm(curvature.values());
    if (!std::isfinite(size)) break;
    if (step < kNoisyStep && norm((found - curvature).values()) > kMostAsymmetry * size) {
      step *= kStepGrowth;
      continue;
    }
    LaplaceFit next = reshaped(factor, curvature, objective);
    if (!std::isfinite(next.covariance.log_root_determinant())) break;
    const Vector change = diagonal(solve_lower(factor, next.covariance.factor()));
    shape = std::move(next);
    const double allowed = smooth ? kSmoothChange : kKinkChange;
    if (std::ranges::max(change) < allowed && std::ranges::min(change) > 1 / allowed) break;
  }
  if (!smooth) shape.escape.clear();
  return shape;
}

Covariance bracketed(const Mode& mode, ScaledObjective& objective) {
  constexpr double kMostFall = 3;  // at one sd, where a Gaussian falls by ½
  constexpr double kShrink = 3;
  constexpr int kMostPasses = 20;
  constexpr size_t kMostAxes = 50;
  Indices axes = objective.traits().structure.rugged;
  if (!mode.converged && objective.dimension() <= kMostAxes) {
    axes.resize(objective.dimension());
    std::iota(axes.begin(), axes.end(), 0);
  }
  Vector scales(objective.dimension(), 1.0);
  for (int pass = 0; pass < kMostPasses && !axes.empty() && axes.size() <= kMostAxes; ++pass) {
    Matrix points = Matrix::repeat(mode.point, 2 * axes.size());
    for (size_t k = 0; k < axes.size(); ++k) {
      const double step = scales[axes[k]] * mode.covariance.conditional_sd(axes[k]);
      points(axes[k], 2 * k) += step;
      points(axes[k], 2 * k + 1) -= step;
    }
    const Vector found = objective.log_densities(points);
    Indices too_wide;
    for (size_t k = 0; k < axes.size(); ++k) {
      if (std::max(found[2 * k], found[2 * k + 1]) > mode.log_density - kMostFall) continue;
      scales[axes[k]] /= kShrink;
      too_wide.push_back(axes[k]);
    }
    axes = std::move(too_wide);
  }
  return mode.covariance.scaled(scales);
}

}  // namespace retrodict::impl
