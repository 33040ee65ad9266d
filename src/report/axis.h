#pragma once

#include <span>
#include <string>

#include "core/matrix.h"

namespace retrodict::impl {

struct Axis {
  std::string label;
  bool logarithmic = false;
  bool whole = false;                         ///< ticks at whole numbers only
  double low = kInfinity, high = -kInfinity;  ///< empty until something is covered
  std::vector<std::string> categories;        ///< if any, these label the values 1, 2, …

  /// To and from the coordinate in which the axis is even.
  double straighten(double value) const;
  double restore(double straight) const;

  /// Widens the range to hold the values that it can show.
  Axis& cover(double value);
  Axis& cover(std::span<const double> values);
  /// Adds a share of the range at each end, and gives an empty or one-point range some width.
  Axis& pad(double share = 0.05);
};

struct Ticks {
  Vector values;
  std::vector<std::string> texts;
  std::string label;  ///< the axis's, with any offset and power of ten taken out of the texts
};

/// Round values whose texts do not collide on an axis `pixels` long.
Ticks ticks_of(const Axis& axis, double pixels, bool horizontal);

inline constexpr double kTickFontSize = 11.5;

/// Whether positive `values` are spread so unevenly that they read better by their logarithms.
bool suits_logarithm(Vector values);

}  // namespace retrodict::impl
