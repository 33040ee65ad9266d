#pragma once

#include <algorithm>

#include "forward/ode/ode.h"

namespace retrodict::impl {

/// The error that a step may make in a state is
/// absolute + relative × (its size + own × its peak so far + shared × the peak of any state).
struct Tolerance {
  double relative, absolute, own = 1e-6, shared = 1e-12;
};

inline Tolerance tolerance_of(const OdeSettings& settings) {
  if (settings.atol) return {settings.rtol, std::max(*settings.atol, 1e-300), 0, 0};
  return {settings.rtol, 1e-300};
}

/// A state that has decayed is left as noise about 0, of which a logarithm or a Poisson mean cannot
/// take the negative half. So a value below 0 by less than the solver's error changes sign. That
/// error is what a step may have made at the state's peak.
inline double reflected_within_error(double value, double peak, const OdeSettings& settings) {
  constexpr double kOvershoot = 30;  // of atol, by an explicit method at its limit of stability
  if (!(value < 0)) return value;
  return -value < settings.rtol * peak + kOvershoot * settings.atol.value_or(0) ? -value : value;
}

}  // namespace retrodict::impl
