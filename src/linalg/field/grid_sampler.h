#pragma once

// Draws on a grid, exact whatever the kernel's length. A circulant embedding alone needs a torus
// many lengths wide. But a Matérn kernel is a mixture of Gaussian ones,
//
//   k(r) = E exp(−r² / 2u),   u ~ gamma(ν, rate ν),
//
// which the trapezoid rule in log u turns into a sum. Its long terms are smooth and separable, so
// each is a Kronecker product of a few columns. What is left dies out within a narrow padding.

#include "linalg/field/circulant.h"

namespace retrodict::impl {

class GridSampler {
 public:
  /// The layout must outlive it. The kernel's nugget is left out.
  GridSampler(const FieldLayout& layout, const Kernel& kernel);

  /// A row for each.
  Matrix draw(size_t count, const Random& random) const;

  /// One Gaussian term, with its lengths in grid steps.
  struct Gaussian {
    double variance;
    std::array<double, 3> lengths;
  };

 private:
  /// Factors F with F Fᵀ the correlation along an axis: the first transposed, and the second.
  struct Factors {
    Matrix first, second;
    size_t last_rank;
  };
  Circulant remainder(const Kernel& kernel) const;
  Vector draw_long_terms(Random random) const;

  const FieldLayout& layout_;
  Extents padding_;
  std::vector<Gaussian> long_terms_;
  std::vector<Factors> factors_;
  Matrix last_factors_;  ///< of all the terms side by side, times their sds
  Circulant remainder_;
};

}  // namespace retrodict::impl
