#pragma once

#include "density/mixture.h"
#include "modes/log_box.h"

namespace retrodict::impl::population {

/// A posterior in the coordinates of its LogBox, with no density outside the bounds. The usual
/// logits bend a valley as it nears a bound, and no Gaussian can then follow it. It has no
/// derivatives.
class LogTarget final : public Target {
 public:
  explicit LogTarget(TargetPtr inner);
  /// A fit in the inner target's coordinates, linearised about its mean.
  Component carried(const Component& fit) const;

  const TargetTraits& traits() const override { return traits_; }
  using Target::evaluate;
  Evaluation evaluate(const Matrix& points, Extra extra) const override;
  std::vector<Linearisation> linearise(const Matrix& points) const override;
  Vector log_prior(const Matrix& points) const override;
  Matrix from_normal(const Matrix& normals) const override;
  Matrix to_normal(const Matrix& points) const override;
  Mapped to_parameters(const Matrix& points) const override;
  Mapped from_parameters(const Matrix& parameters) const override;
  TargetPtr variant(Variant variant) const override { return inner_->variant(variant); }
  TargetPtr partially_noncentred(const Vector& /*point*/) const override { return nullptr; }

 private:
  /// With the log of |∂ inner coordinates / ∂ these|, which is −∞ outside the bounds.
  Mapped to_inner(const Matrix& points) const;
  Matrix from_inner(const Matrix& points) const;

  TargetPtr inner_;
  LogBox box_;
  TargetTraits traits_;
};

}  // namespace retrodict::impl::population
