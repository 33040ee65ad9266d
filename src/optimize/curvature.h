#pragma once

#include <optional>

#include "core/matrix.h"

namespace retrodict::impl {

/// The matrix of a Gauss-Newton or Fisher-scoring step: rootᵀ·root + the prior's curvature.
class Information {
 public:
  Information(const Matrix& root, Matrix prior_curvature);

  /// The lower Cholesky factor of this matrix + damping · I, if that is positive definite.
  std::optional<Matrix> factor(double damping) const;

  struct Damped {
    double damping = 0;
    Matrix factor;
  };
  /// The factor at the first damping, from `damping` upwards, at which there is one.
  Damped at_least(double damping) const;
  const Damped& least_damped() const { return least_damped_; }

  /// The damping whose step up `gradient` is about as long as `radius`, or shorter (Moré).
  Damped within(double radius, const Vector& gradient) const;

 private:
  Matrix sum_, prior_;
  Matrix triangle_;  ///< the root's R factor, kept where squaring it loses too many digits
  Damped least_damped_;
};

}  // namespace retrodict::impl
