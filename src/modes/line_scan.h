#pragma once

// The posterior along one coordinate, sampled as finely as its peaks demand.

#include "optimize/scaled_objective.h"

namespace retrodict::impl {

/// The positions of the peaks that dips of over `dip` set apart, the highest first. An end can be
/// one.
Indices separate_peaks(const Vector& values, double dip);

struct Line {
  size_t axis = 0;
  Vector anchor;          ///< the other coordinates
  Vector places;          ///< rising
  Vector log_densities;   ///< of the posterior
  Indices peaks;          ///< of the likelihood, by falling posterior density
  double unresolved = 0;  ///< the prior's mass where peaks may lie closer than the places

  Vector point(size_t index) const;
  /// Whether `place` lies between the neighbours of one of the places.
  bool brackets(size_t index, double place) const;
};

/// The prior's range is cut into about 25 stretches, and each gets `points` evenly spaced ones.
/// Those where peaks come too often to be resolved are halved, within `most` model runs in all.
/// The line goes on into the prior's far tails while the likelihood rises. Throws Stopped.
Line scan_line(ScaledObjective& objective, const Vector& anchor, size_t axis, size_t points,
               size_t most, Random random);

}  // namespace retrodict::impl
