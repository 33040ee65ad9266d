#pragma once

// A stationary covariance on a grid is a corner of a circulant matrix on a larger torus, which the
// FFT makes diagonal (Dietrich and Newsam 1997).

#include <functional>

#include "core/random.h"
#include "linalg/field/fft.h"
#include "linalg/field/kernel.h"

namespace retrodict::impl {

/// A layout's grid, with 1 for the axes that it lacks.
Extents extents_of(const FieldLayout& layout);

class Circulant {
 public:
  /// Gives the covariances at lags 0, 1, … along the first axis, and these along the other two.
  using Lags = std::function<void(size_t second, size_t third, std::span<double> out)>;
  /// The layout must outlive it.
  Circulant(const FieldLayout& layout, const Extents& torus, const Lags& lags);

  /// The kernel's own values, without the nugget. It refers to the kernel.
  static Lags lags_of(const Kernel& kernel, const FieldLayout& layout, const Extents& torus);
  /// The torus on which products are exact for any kernel.
  static Extents doubled(const FieldLayout& layout);

  /// C x, for each row x.
  Matrix multiply(const Matrix& fields) const;
  /// A row for each. They are right only if no eigenvalue is negative beyond rounding.
  Matrix draw(size_t count, const Random& random) const;

 private:
  Extents corner_;
  Fft fft_;
  std::vector<std::uint32_t> places_;  ///< of each element on the torus
  Vector eigenvalues_;                 ///< over the torus's size
};

}  // namespace retrodict::impl
