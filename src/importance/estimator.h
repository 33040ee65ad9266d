#pragma once

#include "importance/stopping_rule.h"
#include "importance/weighted_sample.h"

namespace retrodict::impl {

/// Model runs that serve several priors.
struct Batch {
  WeightedSample draws;
  /// A row for each candidate, to add to the log weights. Empty for one whose prior is in them.
  Matrix log_priors;
  /// How much each draw counts against other batches' draws, by candidate; empty stands for 1.
  /// They must be chosen without regard to the batch's own errors.
  Vector batch_weights;

  Vector log_weights(size_t candidate) const;
};

/// The evidences of some candidates, with their errors: Z = Σ c w / Σ c over all draws, with c for
/// the batch weight. It keeps sums of every batch, and the points of as many as the posteriors
/// need.
class EvidenceEstimator {
 public:
  EvidenceEstimator(size_t candidates, double ess_to_keep)
      : sums_(candidates), ess_to_keep_(ess_to_keep) {}

  void add(Batch batch);

  Estimate log_evidence(size_t k) const;
  double ess(size_t k) const;
  /// Σ c over the draws.
  double weighted_count(size_t k) const { return sums_[k].c; }
  /// The share of the estimate that rests on one point, and that point; empty if none has weight.
  double heaviest_share(size_t k) const;
  const Vector& heaviest_point(size_t k) const { return sums_[k].heaviest_point; }
  double pareto_k(size_t k) const;
  bool has_heavy_tail(size_t k, const StoppingRule& rule) const;
  /// How many times the present draws the rule takes.
  double shortfall(size_t k, const StoppingRule& rule) const;
  /// Whether the points that are kept have filled the memory allowed, and are still too few.
  bool overflows(const StoppingRule& rule) const;

  /// The kept points, weighted for one candidate.
  WeightedSample draws(size_t k) const;
  /// Of the errors of the log evidences.
  Matrix correlation() const;
  const std::vector<Batch>& batches() const { return kept_; }

 private:
  /// With w for a weight over exp(scale).
  struct Sums {
    double scale = -kInfinity;
    double c = 0, cw = 0, ccww = 0;
    double variance = 0;  ///< of cw
    double heaviest = 0;
    Vector heaviest_point;
    double kept_ess = 0;
  };
  void add_to_sums(const Batch& batch, size_t k);
  /// c × w at a kept batch's points.
  Vector kept_weights(size_t k, const Batch& batch) const;

  std::vector<Sums> sums_;
  double ess_to_keep_;
  size_t kept_values_ = 0;
  std::vector<Batch> kept_;
};

}  // namespace retrodict::impl
