#pragma once

// The covariances among the rows of a sparse map of a field on a grid. Under a blur most rows are
// shifts of a few stencils, so the kernel is convolved with each of those once, and looked up.

#include "linalg/field/kernel.h"
#include "linalg/sparse_matrix.h"

namespace retrodict::impl {

class StencilCovariance {
 public:
  /// A nugget needs each element to have a cell of its own.
  static bool suits(const FieldLayout& layout, const Kernel& kernel);
  /// The map must outlive it.
  StencilCovariance(const FieldLayout& layout, const Kernel& kernel, const SparseMatrix& map);

  double operator()(size_t i, size_t j) const;
  /// A rough cost of that, on average.
  double nanoseconds() const;

 private:
  /// Σₚ valueₚ table[t + sign × offsetₚ], over a row's entries.
  Vector convolved(const Vector& table, size_t row, int sign) const;
  /// Σₚ valueₚ at[offsetₚ]
  double weighted_sum(const double* at, size_t row) const;
  void tabulate_stencils();

  const SparseMatrix& map_;
  const Indices& starts_;
  // A lag is one number, with room along each axis for both signs. Tables have 0 at their middle.
  std::vector<int> anchors_;  ///< where each row's first entry lies
  std::vector<int> offsets_;  ///< of each entry from its anchor
  Vector kernel_;
  std::vector<Vector> once_;  ///< the kernel, convolved with each common stencil
  Vector twice_;              ///< and again, for the commonest, which is the first
  Indices stencils_;          ///< of each row, or beyond the last
};

}  // namespace retrodict::impl
