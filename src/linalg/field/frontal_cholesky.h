#pragma once

#include "linalg/field/fronts.h"

namespace retrodict::impl {

/// P A Pᵀ = L Lᵀ, front by front, on all the threads and with the same numbers at any count of
/// them.
class FrontalCholesky {
 public:
  /// `values` follow the entries that were analysed. Nothing where A is not positive definite.
  static std::optional<FrontalCholesky> factorise(std::shared_ptr<const FrontTree> tree,
                                                  const Vector& values);

  /// Σ log Lᵢᵢ: half the log determinant of A.
  double log_diagonal() const;
  /// Pᵀ L⁻ᵀ z. From standard normals, it gives draws whose precision is A.
  Matrix solve_lower_transposed(Matrix z) const;
  /// A⁻¹ b
  Matrix solve(const Matrix& b) const;
  /// The diagonal of A⁻¹, at about three times the cost of the factorisation.
  Vector inverse_diagonal() const;

 private:
  /// A front's columns of L: the diagonal block, and the transpose of what lies below it.
  struct Block {
    Matrix lower, turned;
  };
  bool eliminate(size_t f, const Vector& values, std::vector<Matrix>& updates);

  std::shared_ptr<const FrontTree> tree_;
  std::vector<Block> blocks_;
};

}  // namespace retrodict::impl
