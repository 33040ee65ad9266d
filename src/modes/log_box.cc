#include "modes/log_box.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

constexpr double kMargin = 1e-9;  // inside the bounds, where the usual coordinates are finite

/// Fisher scoring lowers the log of a noise that is far too large by only ½ a step. This factor on
/// its information makes the step exact, which is ½ log(1 + 2 slope / information).
double noise_correction(double slope, double information) {
  const double excess = std::max(2 * slope / information, -1 + 1e-8);
  return std::abs(excess) > 1e-6 && std::isfinite(excess) ? excess / std::log1p(excess) : 1;
}

}  // namespace

LogBox::LogBox(TargetPtr own) : own_(std::move(own)) {
  constexpr double kLeastSkew = 1.2;  // of the prior, for a parameter to be taken by its log
  const TargetTraits& traits = own_->traits();
  const Matrix outer = own_->from_normal(transpose(Matrix::repeat({-1, 0, 1}, own_->dimension())));
  for (size_t i = 0; i < outer.rows(); ++i) {
    const bool is_skewed = outer(i, 2) - outer(i, 1) > kLeastSkew * (outer(i, 1) - outer(i, 0));
    logged_.push_back(traits.lower[i] >= 0 && is_skewed);
    units_.push_back(logged_[i] ? 1 : traits.scale[i] / 2);
  }
  lower_ = from_parameters(Matrix::repeat(traits.lower)).values() + Vector(units_.size(), kMargin);
  upper_ = from_parameters(Matrix::repeat(traits.upper)).values() - Vector(units_.size(), kMargin);
}

Matrix LogBox::from_parameters(Matrix values) const {
  for (size_t i = 0; i < values.rows(); ++i) {
    for (double& value : values.row(i)) value = logged_[i] ? std::log(value) : value / units_[i];
  }
  return values;
}

Vector LogBox::log_jacobian(const Matrix& points) const {
  Vector sums(points.cols());
  for (size_t i = 0; i < points.rows(); ++i) {
    const double log_unit = std::log(units_[i]);
    for (size_t c = 0; c < sums.size(); ++c) sums[c] += logged_[i] ? points(i, c) : log_unit;
  }
  return sums;
}

Matrix LogBox::to_parameters(Matrix points) const {
  for (size_t i = 0; i < points.rows(); ++i) {
    for (double& value : points.row(i)) value = logged_[i] ? std::exp(value) : value * units_[i];
  }
  return points;
}

Vector LogBox::draw(double spread, Random& random) const {
  return from_parameters(own_->from_normal(spread * random.normals(dimension(), 1))).values();
}

Matrix LogBox::with_outer_parameters_fitted(Matrix points) const {
  constexpr double kLongestStep = 8, kShortestStep = 0.2, kStepRatio = 0.6;
  const Structure& structure = own_->traits().structure;
  const ForwardMap& forward = *own_->forward();
  const Matrix outputs = forward.outputs(to_parameters(points));
  Vector best = forward.log_likelihood(to_parameters(points), outputs);
  const auto improves = [&](size_t i, double step) {
    Matrix trials = points;
    for (double& value : trials.row(i)) value = std::clamp(value + step, lower_[i], upper_[i]);
    const Vector found = forward.log_likelihood(to_parameters(trials), outputs);
    for (size_t c = 0; c < found.size(); ++c) {
      if (!(found[c] > best[c])) continue;
      best[c] = found[c];
      points(i, c) = trials(i, c);
    }
  };
  for (double step = kLongestStep; step > kShortestStep; step *= kStepRatio) {
    for (size_t i = 0; i < dimension(); ++i) {
      if (std::ranges::count(structure.forward, i) > 0) continue;
      improves(i, step);
      improves(i, -step);
    }
  }
  return points;
}

Probe LogBox::probe_from(Vector point, Linearisation line) const {
  const Vector values = to_parameters(Matrix::repeat(point)).values();
  const size_t size = dimension();
  Matrix curvature(size, size);
  for (size_t i = 0; i < size; ++i) {
    const double stretch = logged_[i] ? values[i] : units_[i];
    const double slope = line.gradient[i] *= stretch;
    Vector column = stretch * line.root.column(i);
    if (logged_[i] && std::ranges::count(own_->traits().structure.noise, i) > 0)
      column = std::sqrt(noise_correction(slope, dot(column, column))) * column;
    line.root.set_column(i, column);
    // Coleman and Li's (1996) scaling keeps a step short of the bound that it makes for.
    const double room = slope > 0 ? upper_[i] - point[i] : point[i] - lower_[i];
    curvature(i, i) = std::abs(slope) / std::max(room, kMargin) +
                      std::max(line.prior_curvature(i, i) * stretch * stretch, 0.0);
  }
  const double size_of_all =
      norm(line.gradient) + norm(line.root.values()) + norm(curvature.values());
  if (!std::isfinite(line.log_likelihood + line.log_prior + size_of_all)) return {std::move(point)};
  return {std::move(point), line.log_likelihood + line.log_prior, std::move(line.gradient),
          std::make_shared<Information>(line.root, std::move(curvature))};
}

std::vector<Probe> LogBox::probe(Matrix points) const {
  for (size_t i = 0; i < dimension(); ++i) {
    for (double& value : points.row(i)) value = std::clamp(value, lower_[i], upper_[i]);
  }
  std::vector<Linearisation> lines = own_->linearise(to_parameters(points));
  std::vector<Probe> probes;
  for (size_t c = 0; c < lines.size(); ++c)
    probes.push_back(probe_from(points.column(c), std::move(lines[c])));
  return probes;
}

}  // namespace retrodict::impl
