#pragma once

#include "core/random.h"
#include "optimize/scaled_objective.h"

namespace retrodict::impl {

/// An objective in the logarithms of its positive parameters, between hard bounds. Valleys where
/// only a ratio matters are straight there, and a run that has met a bound can leave it again.
class LogBox {
 public:
  /// The coordinates of `own` are the parameters themselves.
  explicit LogBox(TargetPtr own);

  size_t dimension() const { return lower_.size(); }
  /// From the prior, with its normal scores shrunk by `spread`.
  Vector draw(double spread, Random& random) const;
  Matrix to_parameters(Matrix points) const;
  Matrix from_parameters(Matrix values) const;
  /// log |∂ parameters / ∂ coordinates|
  Vector log_jacobian(const Matrix& points) const;

  /// Moves the parameters that need no model run, such as scales and noises, to about their best.
  /// Throws Stopped.
  Matrix with_outer_parameters_fitted(Matrix points) const;
  /// At the nearest points within the bounds, with information. Throws Stopped.
  std::vector<Probe> probe(Matrix points) const;

 private:
  Probe probe_from(Vector point, Linearisation line) const;

  TargetPtr own_;
  std::vector<bool> logged_;
  Vector units_, lower_, upper_;
};

}  // namespace retrodict::impl
