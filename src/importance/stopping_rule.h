#pragma once

#include <algorithm>
#include <cmath>

#include "contract/inference.h"

namespace retrodict::impl {

/// What importance sampling must reach for one candidate.
struct StoppingRule {
  /// With fewer effective draws, the error bar itself could not be trusted.
  static constexpr double kLeastEss = 200;
  /// Above this shape, weights converge too slowly for their error to hold (Vehtari et al. 2024).
  static constexpr double kMostParetoK = 0.7;
  /// A heavy tail is harmless while its heaviest draw moves the answer by under this share of the
  /// error that is allowed.
  static constexpr double kMostInfluence = 1.0 / 3;

  StoppingRule(double most_error, double least_ess)
      : tolerance(most_error), ess(std::max(least_ess, kLeastEss)) {}
  /// An improper prior has no evidence to measure.
  StoppingRule(const Context& context, bool proper)
      : StoppingRule(proper ? context.tolerance.value_or(kDefaultTolerance) : kInfinity,
                     context.ess) {}

  double tolerance;  ///< for the standard error of the log evidence
  double ess;

  /// The draws that it takes at an inefficiency n / ESS.
  double draws(double inefficiency) const {
    return std::max((inefficiency - 1) / (tolerance * tolerance), ess * inefficiency);
  }

  /// The one rule for a heavy tail. The shape ignores the weights' size, and can be large for
  /// weights that barely differ, so it is fitted only where the heaviest has a large share.
  template <class ParetoK>
  bool has_heavy_tail(double heaviest_share, ParetoK pareto_k) const {
    return heaviest_share > kMostInfluence * std::min(tolerance, 0.5 / std::sqrt(ess)) &&
           !(pareto_k() <= kMostParetoK);
  }
};

}  // namespace retrodict::impl
