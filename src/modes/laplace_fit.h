#pragma once

#include "modes/search.h"
#include "optimize/stepper.h"

namespace retrodict::impl {

struct LaplaceFit {
  Covariance covariance;
  Vector escape;  ///< at a saddle: a step along which the density rises both ways
};

/// The shape that a local run has learnt on its way, at no further cost.
LaplaceFit rough_fit(const Stepper& run, const ScaledObjective& objective);

/// The shape from differences of the gradient. Where the top is not smooth, they span the peak's
/// whole width.
LaplaceFit measured_fit(const Stepper& run, bool smooth, ScaledObjective& objective);

/// A step has no curvature, so the fit in a narrow window is as wide as the prior. This narrows it
/// along each coordinate that may have steps, until the density holds up on at least one side.
Covariance bracketed(const Mode& mode, ScaledObjective& objective);

}  // namespace retrodict::impl
