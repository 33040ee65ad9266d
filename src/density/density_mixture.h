#pragma once

#include "contract/density.h"
#include "contract/target.h"

namespace retrodict::impl {

using DensityPtr = std::shared_ptr<const Density>;

/// How many of `count` draws each share gets. The shares sum to 1.
Indices allot(const Vector& shares, size_t count, Random& random);

/// log Σⱼ shares[j] exp(log_densities(j, ·))
Vector log_mixture(const Matrix& log_densities, const Vector& shares);

/// A mixture of any densities. Each part gives its share of a batch of draws to within one.
class DensityMixture : public Density {
 public:
  /// Shares count relative to their sum. A null part, or one with no share, is left out.
  DensityMixture& add(double share, DensityPtr part);

  size_t dimension() const override { return parts_.front()->dimension(); }
  Matrix draw(size_t count, Random& random) const override;
  Vector log_density(const Matrix& points) const override;

 private:
  Vector shares_;
  std::vector<DensityPtr> parts_;
};

/// The log volume of a prior's bulk, in the user's parameters.
double log_prior_width(const Target& target);

/// The target's base prior, without any penalty; null where that is improper.
DensityPtr prior_as_density(const TargetPtr& target);

}  // namespace retrodict::impl
