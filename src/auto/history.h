#pragma once

#include "auto/pilot.h"
#include "contract/target.h"
#include "methods/blend.h"

namespace retrodict::impl {

/// One candidate's exploring draws, weighted as if all had come from the blend of their proposals.
class History {
 public:
  struct Round {
    DensityPtr proposal;
    Matrix points;
    Vector log_likelihood;
  };
  /// Draws and runs the model. Gives the round's own effective size. Throws Stopped.
  double add_round(const Target& target, const DensityPtr& proposal, size_t count, Random random);

  const std::vector<Round>& rounds() const { return rounds_; }
  size_t size() const { return points_.cols(); }
  /// For the posterior raised to a power.
  Pilot pilot(double power, const Random& random) const;

  /// The log-likelihood, for each draw, that a map would gain by following each.
  struct Curvature {
    double bends, funnels;
  };
  Curvature curvature(const Random& random) const;

 private:
  std::vector<Round> rounds_;
  Matrix points_;
  Vector log_likelihood_, log_prior_;
  Vector log_reach_;  ///< log Σ count × density over the rounds: the balance heuristic's divisor
};

}  // namespace retrodict::impl
