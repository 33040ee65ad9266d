#pragma once

#include "contract/density.h"
#include "methods/mcmc/affine_map.h"

namespace retrodict::impl::mcmc {

/// Independent coordinates in a whitened frame, each with a shape of its own. A slight skew in each
/// of a thousand groups leaves a Gaussian with no overlap with the posterior; this follows it.
class MarginalProduct : public Density {
 public:
  /// From posterior draws and their scores. A marginal's score is the mean of the joint score given
  /// that coordinate, so each is fitted by regression, as a cubic.
  MarginalProduct(AffineMap frame, const Matrix& points, const Matrix& scores);

  size_t dimension() const override { return log_densities_.rows(); }
  Matrix draw(size_t count, Random& random) const override;
  Vector log_density(const Matrix& points) const override;

 private:
  AffineMap frame_;
  /// A row for each coordinate, at even knots. The log density is straight between them.
  Matrix log_densities_, cumulative_;
};

}  // namespace retrodict::impl::mcmc
