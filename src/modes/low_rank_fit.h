#pragma once

#include "modes/laplace_fit.h"

namespace retrodict::impl {

struct LowRankFit {
  LaplaceFit shape;
  /// ½ |Lᵀ H L − I|², for the fit L Lᵀ and the curvature H: about the variance of the log of the
  /// dense fit's density over this one's.
  double misfit = kInfinity;
};

/// A Laplace fit that is diagonal plus low rank, from at most a few hundred gradients whatever the
/// dimension. It suits a hierarchy, whose curvature is diagonal but for the shared parameters.
/// Where the top is not smooth, the differences span the peak's whole width.
LowRankFit low_rank_fit(const Stepper& run, bool smooth, ScaledObjective& objective);

}  // namespace retrodict::impl
