#pragma once

#include <algorithm>
#include <cmath>

#include "contract/target.h"

namespace retrodict::impl {

/// A draw that has rounded onto a bound has no coordinate. Moves each to the nearest value inside.
inline Matrix off_bounds(const TargetTraits& traits, Matrix parameters) {
  const auto inside = [](double bound, double other) {
    return bound == 0 ? std::copysign(std::numeric_limits<double>::min(), other)
                      : std::nextafter(bound, other);
  };
  for (size_t i = 0; i < parameters.rows(); ++i) {
    const double lower = traits.lower[i];
    const double upper = traits.upper[i];
    std::ranges::replace(parameters.row(i), lower, inside(lower, upper));
    std::ranges::replace(parameters.row(i), upper, inside(upper, lower));
  }
  return parameters;
}

}  // namespace retrodict::impl
