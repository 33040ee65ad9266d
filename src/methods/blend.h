#pragma once

// Importance sampling from several densities at once.

#include "contract/density.h"
#include "contract/target.h"

namespace retrodict::impl {

using DensityPtr = std::shared_ptr<const Density>;

/// How many of `count` draws each share gets. The shares sum to 1.
Indices allot(const Vector& shares, size_t count, Random& random);

/// log Σⱼ shares[j] exp(log_densities(j, ·))
Vector log_blend(const Matrix& log_densities, const Vector& shares);

/// A mixture of any densities. Each part gives its share of a batch of draws to within one.
class Blend : public Density {
 public:
  /// Shares count relative to their sum. A null part is left out.
  Blend& add(double share, DensityPtr part);

  size_t dimension() const override { return parts_.front()->dimension(); }
  Matrix draw(size_t count, Random& random) const override;
  Vector log_density(const Matrix& points) const override;

 private:
  Vector shares_;
  std::vector<DensityPtr> parts_;
};

/// The target's prior; null where that is improper.
DensityPtr prior_as_density(const TargetPtr& target);

/// Draws from a proposal, with the posterior at each.
struct WeighedDraws {
  Matrix points;
  Vector log_likelihood;
  Vector log_posterior;  ///< not normalised
  Vector log_proposal;

  void add(const Target& target, const Density& proposal, size_t count, Random random);
  size_t size() const { return points.cols(); }
  /// log(numerator / proposal); −∞ where either is out of a double's range.
  Vector log_ratios(const Vector& log_numerator) const;
  Vector log_weights() const { return log_ratios(log_posterior); }
  /// Estimates the total variation between the posterior and `fit`, which the proposal must cover.
  double distance_from(const Density& fit) const;
};

/// Normalised weights ∝ exp(β·log_weights), for the largest β ≤ 1 that leaves them worth `ess`.
Vector flattened_weights(const Vector& log_weights, double ess);

}  // namespace retrodict::impl
