#pragma once

// Proposals made of several densities, and the choice of their shares.

#include "contract/density.h"
#include "contract/target.h"

namespace retrodict::impl {

using DensityPtr = std::shared_ptr<const Density>;

/// A proper prior, in its target's coordinates.
DensityPtr prior_density(TargetPtr target);

/// A mixture of any densities. Each gives its share of the draws to within one.
DensityPtr blend(std::vector<DensityPtr> parts, Vector shares);

/// How many of `count` draws each share gets.
Indices allot(const Vector& shares, size_t count, Random& random);

/// log Σⱼ shares[j] exp(log_densities(j, ·))
Vector log_blend(const Matrix& log_densities, const Vector& shares);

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

/// The shares, none below its `least`, that make the largest cost small.
Vector best_shares(const std::vector<Offer>& offers, const Vector& least);

}  // namespace retrodict::impl
