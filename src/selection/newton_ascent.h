#pragma once

#include "selection/reweighting.h"
#include "selection/tuning_box.h"

namespace retrodict::impl {

inline constexpr double kDifferenceStep = 3e-3;
inline constexpr double kNegligibleLoss = 2e-3;
inline constexpr double kAtBound = 1e-10;  // of a range

struct Ascent {
  Vector point;
  /// After a large gain, the differences that suited the start may not suit the end.
  bool settled;
  /// The log evidence that the sample's noise is expected to cost, times its effective size.
  double noise;
};

/// Newton's method on the evidence, as far as one sample can judge it.
Ascent newton_ascent(const TuningBox& box, const Reweighting& sample, Vector start);

}  // namespace retrodict::impl
