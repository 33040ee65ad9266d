#pragma once

#include "auto/batch.h"
#include "auto/goal.h"

namespace retrodict::impl {

/// The running estimates of a pool's candidates. It keeps sums of every batch, and the points of
/// only as many as the posteriors need.
class Tally {
 public:
  Tally(size_t candidates, double ess_to_keep) : sums_(candidates), ess_to_keep_(ess_to_keep) {}

  /// Each batch estimates each evidence without bias. `trust` weighs its draws against other
  /// batches' draws, by candidate; empty stands for 1.
  void add(Batch batch, Vector trust = {});

  Estimate log_evidence(size_t k) const;
  double ess(size_t k) const;
  /// Σ trust over the draws.
  double trusted_draws(size_t k) const { return sums_[k].c; }
  /// The share of the estimate that rests on one point, and that point's parameters.
  double heaviest_share(size_t k) const;
  const Vector& heaviest_point(size_t k) const { return sums_[k].heaviest_point; }
  double pareto_k(size_t k) const;
  /// How many times the present draws the goal takes.
  double shortfall(size_t k, const Goal& goal) const;

  Sample sample(size_t k) const;
  Matrix correlation() const;
  /// The batches whose points are kept.
  const std::vector<Batch>& batches() const { return kept_; }

 private:
  /// With c for trust and w for a weight over exp(scale).
  struct Sums {
    double scale = -kInfinity;
    double c = 0, cw = 0, ccww = 0;
    double variance = 0;  ///< of cw
    double heaviest = 0;
    Vector heaviest_point;
  };
  /// c × w at the kept points.
  Vector kept_weights(size_t k, size_t batch) const;
  Vector kept_weights(size_t k) const;

  std::vector<Sums> sums_;
  double ess_to_keep_;
  bool keeping_ = true;
  std::vector<Batch> kept_;
  std::vector<Vector> kept_trust_;
};

}  // namespace retrodict::impl
