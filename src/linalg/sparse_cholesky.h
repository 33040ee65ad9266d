#pragma once

// P A Pᵀ = L Lᵀ for a sparse symmetric A. The last columns of L fill in, above all for crossed
// effects, and are factorised as one dense block.

#include <cstdint>
#include <memory>
#include <optional>

#include "core/matrix.h"

namespace retrodict::impl {

/// All that depends only on where the entries are: the ordering, and the pattern of L.
class CholeskyPattern {
 public:
  /// Either (i, j) or (j, i) stands for both. Entries that are listed again are added up.
  using Entries = std::vector<std::pair<std::uint32_t, std::uint32_t>>;
  /// Null if L would hold more than `most_values` numbers. An order of elimination that is given
  /// is taken if it is cheaper than that of minimum degree.
  static std::shared_ptr<const CholeskyPattern> analyse(size_t size, const Entries& entries,
                                                        size_t most_values,
                                                        const Indices& order = {});

  size_t size() const { return order_.size(); }
  size_t values() const { return rows_.size() + dense() * dense(); }
  /// A rough cost of one factorisation.
  double nanoseconds() const;

 private:
  friend class SparseCholesky;
  size_t sparse() const { return starts_.size() - 1; }
  size_t dense() const { return size() - sparse(); }
  static std::shared_ptr<const CholeskyPattern> in_order(Indices order, const Entries& entries,
                                                         size_t most_values);
  bool find_columns(std::vector<std::vector<std::uint32_t>> below, size_t most_values);

  Indices order_;                    ///< the rows of A, as they are eliminated
  Indices starts_{0};                ///< of each sparse column in `rows_`
  std::vector<std::uint32_t> rows_;  ///< rising in each column, from its diagonal
  Indices places_;                   ///< of each entry: in `rows_`, or beyond it in the dense block
};

/// Approximate minimum degree (Amestoy, Davis and Duff 1996).
Indices fill_reducing_order(size_t size, const CholeskyPattern::Entries& entries);

class SparseCholesky {
 public:
  /// `values` follow the pattern's entries. Nothing where A is not positive definite.
  static std::optional<SparseCholesky> factorise(std::shared_ptr<const CholeskyPattern> pattern,
                                                 const Vector& values);

  /// Σ log Lᵢᵢ: half the log determinant of A.
  double log_diagonal() const;
  /// L⁻¹ P b, for each column.
  Matrix solve_lower(const Matrix& b) const;
  /// Pᵀ L⁻ᵀ z. From standard normals, it gives draws whose precision is A.
  Matrix solve_lower_transposed(Matrix z) const;
  /// A⁻¹ b
  Matrix solve(const Matrix& b) const { return solve_lower_transposed(solve_lower(b)); }

 private:
  bool eliminate_sparse(Matrix& rest);

  std::shared_ptr<const CholeskyPattern> pattern_;
  Vector sparse_;
  Matrix dense_;
};

}  // namespace retrodict::impl
