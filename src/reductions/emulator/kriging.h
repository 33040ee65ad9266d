#pragma once

#include <optional>

#include "core/matrix.h"

namespace retrodict::impl {

/// Gaussian-process regression of several outputs with one kernel, an inverse multiquadric plus a
/// linear trend: k(x, y) = (1 + |x − y|²)^−½ + x · y. As the points draw together, it tends to
/// polynomial interpolation.
class Kriging {
 public:
  /// `values` has a row for each point, and `nuggets` the variance of its noise. Nothing where the
  /// system is singular to working precision.
  static std::optional<Kriging> fit(const Matrix& points, const Matrix& values,
                                    const Vector& nuggets);

  /// A column for each point.
  Matrix predict(const Matrix& points) const;
  /// For a process of unit variance.
  Vector sds(const Matrix& points) const;

  struct LeftOut {
    Matrix residuals;  ///< value − prediction from all the others, a column for each point
    Vector sds;
  };
  /// Of the last `count` points: (K⁻¹ y)ᵢ / K⁻¹ᵢᵢ (Dubrule 1983).
  LeftOut left_out(size_t count) const;

 private:
  /// A row for each of its own points.
  Matrix kernel(const Matrix& points) const;

  Matrix rows_;  ///< its points
  Vector squares_;
  Matrix factor_;
  Matrix weights_;  ///< (K⁻¹ values)ᵀ
};

}  // namespace retrodict::impl
