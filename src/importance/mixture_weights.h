#pragma once

// The shares of a mixture proposal that minimise the variance of the weights (He and Owen 2014).

#include "importance/weighted_sample.h"

namespace retrodict::impl {

class MixtureWeightObjective {
 public:
  /// `log_densities` has a row for each part of the mixture, at the pilot's points.
  MixtureWeightObjective(Matrix log_densities, const WeightedSample& pilot);

  /// n / ESS = E[posterior / proposal] under the posterior. `slopes` gets minus its derivatives by
  /// the shares.
  double inefficiency(const Vector& shares, Vector* slopes = nullptr) const;

 private:
  Matrix ratios_;
  Vector weights_;
};

/// The inefficiency of one proposal, from its log density at the pilot's points.
double inefficiency_for(const WeightedSample& pilot, Vector log_density);

/// The shares, none below its `least`, that make the largest need × inefficiency small.
Vector best_shares(const std::vector<MixtureWeightObjective>& objectives, const Vector& needs,
                   const Vector& least);

}  // namespace retrodict::impl
