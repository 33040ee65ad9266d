#pragma once

// Densities and contours of draws, for drawing only.

#include "report/axis.h"

namespace retrodict::impl {

/// A few hundred of the finite draws, sorted: enough to choose a range and a bandwidth.
class Sketch {
 public:
  explicit Sketch(std::span<const double> draws);
  const Vector& values() const { return sorted_; }
  /// NaN if there are no draws.
  double quantile(double level) const;
  /// False for a fixed value, an indicator and the like.
  bool continuous() const;
  /// The range that holds the draws, less any long tail, in the axis's even coordinate.
  std::pair<double, double> bulk(const Axis& axis) const;
  /// The standard deviation of a normal law as peaked as the draws' sharpest mode, likewise.
  double peak_width(const Axis& axis) const;

 private:
  Vector sorted_;
};

struct Polyline {
  Vector x, y;
};

/// A kernel estimate of the density along the axis's even coordinate, over the part of its range
/// that the draws reach. It is reflected at their extremes, which keeps a bound sharp.
/// Stratified draws need less `smoothing` than random ones.
Polyline density_of(std::span<const double> draws, const Sketch& sketch, const Axis& axis,
                    double smoothing = 1.2);

/// For each of `masses`, the closed curves around the densest region that holds that share.
std::vector<std::vector<Polyline>> contours_of(std::span<const double> xs,
                                               std::span<const double> ys, const Axis& x_axis,
                                               const Axis& y_axis, const Vector& masses);

}  // namespace retrodict::impl
