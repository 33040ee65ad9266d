#pragma once

// Here and wherever fields are at work, a batch is a matrix with a *row* for each field, since one
// field is long enough to fill the vector lanes.

#include "linalg/sparse_matrix.h"

namespace retrodict::impl {

/// A matrix from a field to fewer numbers: dense, or sparse with a scale for each row. Keeping the
/// scales apart lets work on the entries serve every level of noise. Copies are cheap.
class LinearMap {
 public:
  LinearMap() = default;
  explicit LinearMap(Matrix dense);
  LinearMap(SparseMatrix entries, Vector scales);

  size_t rows() const { return scales_.size(); }
  size_t cols() const { return sparse_ ? sparse_->pattern->cols : dense_->cols(); }
  /// Without the scales; null if it is dense.
  const SparseMatrix* sparse() const { return sparse_.get(); }
  const Vector& scales() const { return scales_; }
  LinearMap with_scales(Vector scales) const;
  bool is_finite() const;
  std::uint64_t digest() const;

  /// A x, for each row x.
  Matrix apply(const Matrix& fields) const;
  Vector apply(const Vector& field) const { return apply(Matrix(1, cols(), field)).values(); }
  /// Aᵀ z, for each row z.
  Matrix apply_transposed(const Matrix& data) const;
  Vector apply_transposed(const Vector& data) const {
    return apply_transposed(Matrix(1, rows(), data)).values();
  }
  Matrix row_block(size_t first, size_t count) const;
  /// Some rows of one that is sparse.
  LinearMap pick_rows(const Indices& chosen) const;
  /// A rough cost of either product, for one field.
  double nanoseconds() const;

 private:
  std::shared_ptr<const SparseMatrix> sparse_;
  std::shared_ptr<const Matrix> dense_;
  Vector scales_;
};

}  // namespace retrodict::impl
