#pragma once

#include "contract/target.h"
#include "methods/mcmc/chain_record.h"

namespace retrodict::impl::mcmc {

/// The posterior with the coordinates that are Gaussian given the rest integrated out, at a
/// gradient for each. Chains cannot afford that at every step, but a bridge can at every draw, and
/// its proposal then need not follow how their spread varies with the rest.
class LinearIntegral {
 public:
  /// Null where there are none, or too many, or where the draws show them not to be Gaussian.
  static std::shared_ptr<const LinearIntegral> of(const Target& target, const ChainDraws& draws);

  Matrix rest_of(const Matrix& points) const;
  /// At values of the rest. Throws Stopped.
  Vector log_density(const Matrix& rest) const;
  /// The model runs that one value takes.
  size_t cost() const { return linear_.size() + 1; }

 private:
  /// value + slope·u − ½ |factorᵀ u|², where u counts steps from the base.
  struct Quadratic {
    double value = 0;
    Vector slope;
    std::optional<Matrix> factor;
  };
  Quadratic quadratic_at(const Vector& rest) const;
  bool predicts(const Matrix& point, double log_posterior) const;

  const Target* target_ = nullptr;
  Indices linear_, rest_;
  Vector base_, steps_;  ///< of the linear coordinates: their posterior means and sds
};

}  // namespace retrodict::impl::mcmc
