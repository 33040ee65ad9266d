#pragma once

#include <string>

#include "contract/diagnostic.h"
#include "contract/target.h"

namespace retrodict::impl {

struct Uncertainty {
  Vector errors;      ///< NaN for a parameter that is held, or is not identified
  Matrix covariance;  ///< NaN in those rows and columns; empty where there is no curvature
  /// Directions in which the density is level, each moving as few parameters as it can.
  std::vector<Vector> level_directions;
  Matrix axes;  ///< rows: steps of one standard error along the directions that are identified
  double gain_left = kInfinity;  ///< by a Newton step
};

/// The uncertainty at an optimum of `own`, a target in the user's own parameters, from the Fisher
/// information or else from differences of the gradient by `steps`. Only `free` parameters vary.
Uncertainty uncertainty_at(const Target& own, const Vector& values, const Indices& free,
                           const Vector& steps);

/// The same from `objective`, whose coordinates are not the parameters, by the delta method. It can
/// hold a limit that several parameters share, as where the last element of a simplex is 0.
Uncertainty uncertainty_by_coordinates(const Target& objective, const Vector& point, Indices free,
                                       const Vector& steps);

/// What a level direction leaves undetermined.
Diagnostic not_identified_note(const Vector& direction, const Vector& values,
                               const std::vector<std::string>& names);

}  // namespace retrodict::impl
