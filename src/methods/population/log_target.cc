#include "methods/population/log_target.h"

#include <cmath>
#include <stdexcept>

#include "core/linalg.h"

namespace retrodict::impl::population {

LogTarget::LogTarget(TargetPtr inner)
    : inner_(std::move(inner)),
      box_(inner_->variant({.own_parameters = true, .with_prior = false})),
      traits_{.names = inner_->traits().names,
              .exact_gradient = false,
              .lower = inner_->traits().lower,
              .upper = inner_->traits().upper,
              .nanoseconds = inner_->traits().nanoseconds} {
  const Matrix probes = from_normal(transpose(Matrix::repeat({-1, 0, 1}, traits_.names.size())));
  traits_.centre = probes.column(1);
  traits_.scale = 0.5 * (probes.column(2) - probes.column(0));
}

Component LogTarget::carried(const Component& fit) const {
  constexpr double kStep = 1e-4;
  const Vector mean = from_inner(Matrix::repeat(fit.mean)).values();
  const Vector ahead = from_inner(Matrix::repeat(fit.mean + Vector(mean.size(), kStep))).values();
  return {fit.weight, mean, fit.covariance.scaled((1 / kStep) * (ahead - mean))};
}

Mapped LogTarget::to_inner(const Matrix& points) const {
  const Mapped parameters = to_parameters(points);
  Mapped inner = inner_->from_parameters(parameters.points);
  inner.log_jacobian = parameters.log_jacobian - inner.log_jacobian;
  for (double& value : inner.log_jacobian) value = std::isfinite(value) ? value : -kInfinity;
  return inner;
}

Matrix LogTarget::from_inner(const Matrix& points) const {
  return box_.from_parameters(inner_->to_parameters(points).points);
}

Evaluation LogTarget::evaluate(const Matrix& points, Extra extra) const {
  if (extra == Extra::gradient) throw std::logic_error("a LogTarget has no derivatives");
  const Mapped inner = to_inner(points);
  Evaluation found = inner_->evaluate(inner.points, extra);
  found.log_prior = found.log_prior + inner.log_jacobian;
  return found;
}

std::vector<Linearisation> LogTarget::linearise(const Matrix& /*points*/) const {
  throw std::logic_error("a LogTarget has no derivatives");
}

Vector LogTarget::log_prior(const Matrix& points) const {
  const Mapped inner = to_inner(points);
  return inner_->log_prior(inner.points) + inner.log_jacobian;
}

Matrix LogTarget::from_normal(const Matrix& normals) const {
  return from_inner(inner_->from_normal(normals));
}

Matrix LogTarget::to_normal(const Matrix& points) const {
  return inner_->to_normal(to_inner(points).points);
}

Mapped LogTarget::to_parameters(const Matrix& points) const {
  return {box_.to_parameters(points), box_.log_jacobian(points)};
}

Mapped LogTarget::from_parameters(const Matrix& parameters) const {
  Matrix points = box_.from_parameters(parameters);
  Vector log_jacobian = box_.log_jacobian(points);
  return {std::move(points), std::move(log_jacobian)};
}

}  // namespace retrodict::impl::population
