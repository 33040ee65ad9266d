#pragma once

#include "optimize/stepper.h"

namespace retrodict::impl {

struct LaplaceFit {
  Matrix factor;  ///< the lower Cholesky factor of the Laplace covariance
  Vector escape;  ///< at a saddle: a step along which the density rises both ways
};

/// The shape that a climb has learnt on its way, at no further cost.
LaplaceFit rough_fit(const Stepper& run, const ScaledObjective& objective);

/// The shape from differences of the gradient. Where the top is not smooth, they span the peak's
/// whole width.
LaplaceFit measured_fit(const Stepper& run, bool smooth, ScaledObjective& objective);

}  // namespace retrodict::impl
