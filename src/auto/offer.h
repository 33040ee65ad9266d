#pragma once

#include "core/matrix.h"

namespace retrodict::impl {

/// What some densities offer one posterior, judged at weighted points that stand for it.
class Offer {
 public:
  /// `log_densities` has a row for each density; `log_posterior` is normalised.
  Offer(Matrix log_densities, const Vector& log_posterior, Vector weights);

  /// E[posterior / proposal] under the posterior: the draws that each effective one costs. It is
  /// 1 + the relative variance of the weights. `slopes` gets minus its derivatives by the shares.
  double cost(const Vector& shares, Vector* slopes = nullptr) const;

 private:
  Matrix ratios_;
  Vector weights_;
};

/// The shares, none below its `least`, that make the largest need × cost small.
Vector best_shares(const std::vector<Offer>& offers, const Vector& needs, const Vector& least);

}  // namespace retrodict::impl
