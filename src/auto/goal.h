#pragma once

#include <algorithm>

#include "contract/inference.h"

namespace retrodict::impl {

/// What importance sampling must reach for one candidate.
struct Goal {
  Goal(const Context& context, bool proper)
      : tolerance(proper ? context.tolerance.value_or(kDefaultTolerance) : kInfinity),
        ess(std::max(context.ess, kLeastEss)) {}

  /// With fewer, the error bar itself could not be trusted.
  static constexpr double kLeastEss = 200;
  double tolerance;
  double ess;

  /// The draws that it takes, where each effective draw costs `cost` of them.
  double draws(double cost) const {
    return std::max((cost - 1) / (tolerance * tolerance), ess * cost);
  }
};

}  // namespace retrodict::impl
