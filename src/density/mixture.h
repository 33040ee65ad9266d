#pragma once

#include "contract/density.h"
#include "linalg/covariance.h"

namespace retrodict::impl {

struct Component {
  double weight = 1;
  Vector mean;
  Covariance covariance;
};

/// A mixture of Gaussians, one Gaussian included. For use as a proposal, a share of each
/// component can be a Student t with 4 degrees of freedom and the same centre and scale matrix.
class Mixture : public Density {
 public:
  Mixture() = default;
  /// The weights are normalised.
  explicit Mixture(std::vector<Component> components, double tail_share = 0);

  const std::vector<Component>& components() const { return components_; }
  double tail_share() const { return tail_share_; }
  size_t dimension() const override { return components_.front().mean.size(); }
  Matrix draw(size_t count, Random& random) const override;
  Vector log_density(const Matrix& points) const override;
  /// The probability of each component (a row) given each point (a column).
  Matrix responsibilities(const Matrix& points) const;

 private:
  /// A row for each Gaussian, then one for each t.
  Matrix log_terms(const Matrix& points, size_t first, size_t count) const;
  Vector evaluate(const Matrix& points, Matrix* shares) const;

  std::vector<Component> components_;
  double tail_share_ = 0;
  Vector log_scales_;  ///< log(weight / √det covariance)
};

}  // namespace retrodict::impl
