#pragma once

// Sparse matrices whose entries are nodes. Products become gathers and scatters, so they run on the
// tape and have derivatives like any formula.

#include <optional>

#include "formula/build.h"
#include "linalg/sparse_matrix.h"

namespace retrodict::impl {

/// factor × diag(row_scales) × the matrix of `values`. The scales stand apart for as long as they
/// can, so that values which are constant stay so.
struct SparseNode {
  PatternPtr pattern;  ///< never empty
  Node values;
  Node factor;      ///< a scalar
  Node row_scales;  ///< unset for 1

  static SparseNode constant(const SparseMatrix& matrix, Graph& graph);
  /// Without the entries that are constant and 0.
  static SparseNode from_dense(Node matrix, size_t rows);
  static SparseNode diagonal(Node entries);
  size_t rows() const { return pattern->rows(); }
  size_t cols() const { return pattern->cols; }
  /// The values with the rows' scales taken in, but not the factor.
  Node scaled_values() const;
  Node dense() const;
};

/// Each row times a scalar, or times its own element of a vector.
SparseNode scale_rows(SparseNode a, Node scales);
SparseNode operator+(const SparseNode& a, const SparseNode& b);
SparseNode transpose(const SparseNode& a);
Node diagonal(const SparseNode& a);
Node product(const SparseNode& a, Node vector);
/// Nothing if it would take more than `most` multiplications.
std::optional<SparseNode> product(const SparseNode& a, const SparseNode& b, size_t most);
/// Kronecker's product: each entry of `a` times all of `b`.
SparseNode kronecker(const SparseNode& a, const SparseNode& b);

/// The matrix of `output`, which is linear in `input`. Nothing if some step on the way has no
/// sparse form, or one of more than `most` entries.
std::optional<SparseNode> sparse_jacobian(Node output, Node input, size_t most);
/// c, if the matrix is c I; or else no node.
Node multiple_of_identity(const SparseNode& matrix);

}  // namespace retrodict::impl
