#pragma once

// Level-3 BLAS, from BLIS, on the calling thread. linalg/blocked.h shares it among the threads.

#include "core/matrix.h"

namespace retrodict::impl {

/// A block of a matrix, or of its transpose. It owns nothing, and does not keep constness.
struct MatrixView {
  double* data;
  size_t rows, cols, row_step, col_step;

  MatrixView(double* first, size_t height, size_t width, size_t by_row, size_t by_column)
      : data(first), rows(height), cols(width), row_step(by_row), col_step(by_column) {}
  MatrixView(const Matrix& whole)  // NOLINT(google-explicit-constructor)
      : MatrixView(const_cast<double*>(whole.data()), whole.rows(), whole.cols(), whole.cols(), 1) {
  }

  double& operator()(size_t row, size_t col) const { return data[row * row_step + col * col_step]; }
  MatrixView transposed() const { return {data, cols, rows, col_step, row_step}; }
  MatrixView block(size_t row, size_t col, size_t height, size_t width) const {
    assert(row + height <= rows && col + width <= cols);
    return {data + row * row_step + col * col_step, height, width, row_step, col_step};
  }
  MatrixView row_block(size_t first, size_t count) const { return block(first, 0, count, cols); }
  MatrixView columns(size_t first, size_t count) const { return block(0, first, rows, count); }
};

namespace blas {

/// c += factor · a b
void gemm(double factor, MatrixView a, MatrixView b, MatrixView c);
/// c −= a aᵀ, on and below the diagonal.
void syrk(MatrixView a, MatrixView c);
/// b ← L⁻¹ b, or L⁻ᵀ b.
void trsm(MatrixView lower, bool transposed, MatrixView b);

}  // namespace blas
}  // namespace retrodict::impl
