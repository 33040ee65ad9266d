#pragma once

#include "contract/density.h"
#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

/// Points with importance weights, whose mean estimates the evidence.
struct WeightedSample {
  Matrix points;
  Vector log_likelihood;
  Vector log_proposal;  ///< the density that the points are taken to come from
  Vector log_weights;   ///< log(likelihood × prior / proposal); never NaN or +∞
  Indices strata;       ///< the sizes of its runs of draws from one proposal; empty for one run

  size_t size() const { return log_weights.size(); }
  bool empty() const { return log_weights.empty(); }
  /// Not normalised.
  Vector log_posterior() const;
  /// They sum to 1, unless all are 0.
  Vector weights() const;
  double ess() const;
  double log_evidence() const;

  WeightedSample select(const Indices& indices) const;
  void append(const WeightedSample& more);
  /// The same points, weighted for the density exp(log_target).
  WeightedSample reweighted(const Vector& log_target) const;
  /// At most `most` points that stand for the same posterior and evidence, by resampling; none if
  /// every weight is 0.
  WeightedSample thinned(size_t most, Random random) const;
  /// Its points of any weight, which must be values of the parameters.
  Sample to_sample() const;
  /// The same of points in the target's coordinates.
  Sample to_sample(const Target& target) const;
};

/// a − b, with −∞ where that is out of a double's range.
Vector log_ratios(Vector a, const Vector& b);

// Both run the model, and so throw Stopped.
WeightedSample weigh(const Target& target, Matrix points, const Density& proposal);
WeightedSample draw_weighted(const Target& target, const Density& proposal, size_t count,
                             Random& random);

/// Estimates the total variation between the posterior and `fit`, which the proposal must cover.
double total_variation(const WeightedSample& draws, const Density& fit);

/// The greatest power, up to `most`, at which exp(power × log_weights) are worth `ess` draws.
double power_keeping(const Vector& log_weights, double ess, double most = 1);
/// The normalised weights at that power.
Vector flattened_weights(const Vector& log_weights, double ess);

}  // namespace retrodict::impl
