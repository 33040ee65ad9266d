#pragma once

#include "methods/optimize/stepper.h"

namespace retrodict::impl {

struct PeakShape {
  Matrix factor;  ///< the lower Cholesky factor of the Laplace covariance
  Vector escape;  ///< at a saddle: a step along which the density rises both ways
};

/// The shape that a climb has learnt on its way, at no further cost.
PeakShape rough_shape(const Stepper& climb, const Landscape& landscape);

/// The shape from differences of the gradient. Where the top is not smooth, they span the peak's
/// whole width.
PeakShape measured_shape(const Stepper& climb, bool smooth, Landscape& landscape);

}  // namespace retrodict::impl
