#include "methods/mcmc/linear_integral.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr size_t kMostIntegrated = 100;  // a value then costs about what a long trajectory does
constexpr size_t kCheckedDraws = 32;
constexpr double kMostMisprediction = 1e-4;  // in log density

}  // namespace

std::shared_ptr<const LinearIntegral> LinearIntegral::of(const Target& target,
                                                         const ChainDraws& draws) {
  const Structure& structure = target.traits().structure;
  if (!target.traits().exact_gradient || structure.linear.empty()) return nullptr;
  auto integral = std::make_shared<LinearIntegral>();
  integral->target_ = &target;
  for (size_t i = 0; i < target.dimension(); ++i) {
    // Other coordinates may be measured from a hyperparameter, which then moves their parameters.
    if (std::ranges::count(structure.linear, i) == 0 ||
        std::ranges::count(structure.hyper, i) > 0) {
      integral->rest_.push_back(i);
      continue;
    }
    const auto values = draws.points.row(i);
    const double mean = sum(values) / draws.size();
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    integral->linear_.push_back(i);
    integral->base_.push_back(mean);
    integral->steps_.push_back(std::sqrt(squares / draws.size()));
  }
  if (integral->rest_.empty() || integral->linear_.empty() ||
      integral->linear_.size() > kMostIntegrated)
    return nullptr;
  for (size_t k = 0; k < kCheckedDraws; ++k) {
    const size_t draw = k * draws.size() / kCheckedDraws;
    if (!integral->predicts(draws.points.columns(draw, 1), draws.log_posterior[draw]))
      return nullptr;
  }
  return integral;
}

Matrix LinearIntegral::rest_of(const Matrix& points) const {
  return transpose(transpose(points).columns(rest_));
}

/// Differences of a quadratic's gradient are exact, however long the step.
LinearIntegral::Quadratic LinearIntegral::quadratic_at(const Vector& rest) const {
  const size_t size = linear_.size();
  Vector point(target_->dimension());
  for (size_t i = 0; i < rest.size(); ++i) point[rest_[i]] = rest[i];
  for (size_t i = 0; i < size; ++i) point[linear_[i]] = base_[i];
  Matrix points = Matrix::repeat(point, size + 1);
  for (size_t i = 0; i < size; ++i) points(linear_[i], i) += steps_[i];
  const Evaluation found = target_->evaluate(points, Target::Extra::gradient);

  Quadratic quadratic{found.log_likelihood[size] + found.log_prior[size], Vector(size)};
  Matrix precision(size, size);
  for (size_t i = 0; i < size; ++i) {
    const auto slopes = found.gradient.row(linear_[i]);
    quadratic.slope[i] = steps_[i] * slopes[size];
    for (size_t j = 0; j < size; ++j) precision(i, j) = steps_[i] * (slopes[size] - slopes[j]);
  }
  if (std::isfinite(quadratic.value) && all_finite(precision.values()))
    quadratic.factor = cholesky(0.5 * (precision + transpose(precision)));
  return quadratic;
}

bool LinearIntegral::predicts(const Matrix& point, double log_posterior) const {
  const auto [value, slope, factor] = quadratic_at(pick(point.values(), rest_));
  if (!factor) return false;
  Vector offset = pick(point.values(), linear_) - base_;
  for (size_t i = 0; i < offset.size(); ++i) offset[i] /= steps_[i];
  const Vector white = transpose(*factor) * offset;
  return std::abs(value + dot(slope, offset) - 0.5 * dot(white, white) - log_posterior) <
         kMostMisprediction;
}

Vector LinearIntegral::log_density(const Matrix& rest) const {
  Vector logs(rest.cols(), -kInfinity);
  for (size_t p = 0; p < logs.size(); ++p) {
    const auto [value, slope, factor] = quadratic_at(rest.column(p));
    if (!factor) continue;
    const Vector white = solve_lower(*factor, slope);
    logs[p] = value + 0.5 * (dot(white, white) + white.size() * kLogTwoPi);
    for (size_t i = 0; i < white.size(); ++i) logs[p] += std::log(steps_[i] / (*factor)(i, i));
  }
  return logs;
}

}  // namespace retrodict::impl::mcmc
