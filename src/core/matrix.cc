#include "core/matrix.h"

#include <algorithm>

namespace retrodict::impl {

Matrix Matrix::from_rows(std::initializer_list<Vector> rows) {
  Matrix result;
  for (const Vector& row : rows) result.append_rows(Matrix(1, row.size(), row));
  return result;
}

Matrix Matrix::from_columns(const std::vector<Vector>& columns) {
  Matrix result(columns.empty() ? 0 : columns[0].size(), columns.size());
  for (size_t col = 0; col < columns.size(); ++col) result.set_column(col, columns[col]);
  return result;
}

Matrix Matrix::repeat(const Vector& column, size_t count) {
  Matrix result(column.size(), count);
  for (size_t r = 0; r < column.size(); ++r) std::ranges::fill(result.row(r), column[r]);
  return result;
}

Matrix Matrix::diagonal(const Vector& entries) {
  Matrix result(entries.size(), entries.size());
  for (size_t i = 0; i < entries.size(); ++i) result(i, i) = entries[i];
  return result;
}

Vector Matrix::column(size_t index) const {
  Vector result(rows_);
  for (size_t r = 0; r < rows_; ++r) result[r] = (*this)(r, index);
  return result;
}

void Matrix::set_column(size_t index, const Vector& values) {
  for (size_t r = 0; r < rows_; ++r) (*this)(r, index) = values[r];
}

Matrix Matrix::columns(const Indices& indices) const {
  Matrix result(rows_, indices.size());
  for (size_t r = 0; r < rows_; ++r) {
    for (size_t c = 0; c < indices.size(); ++c) result(r, c) = (*this)(r, indices[c]);
  }
  return result;
}

Matrix Matrix::columns(size_t first, size_t count) const {
  Matrix result(rows_, count);
  for (size_t r = 0; r < rows_; ++r) {
    std::ranges::copy(row(r).subspan(first, count), result.row(r).begin());
  }
  return result;
}

void Matrix::set_columns(size_t first, const Matrix& block) {
  for (size_t r = 0; r < rows_; ++r) std::ranges::copy(block.row(r), row(r).begin() + first);
}

Matrix Matrix::row_block(size_t first, size_t count) const {
  return {count, cols_, Vector(data() + first * cols_, data() + (first + count) * cols_)};
}

void Matrix::append_columns(const Matrix& more) {
  if (cols_ == 0) {
    *this = more;
  } else if (more.cols_ > 0) {
    Matrix joined(rows_, cols_ + more.cols_);
    joined.set_columns(0, *this);
    joined.set_columns(cols_, more);
    *this = std::move(joined);
  }
}

void Matrix::append_rows(const Matrix& more) {
  if (rows_ == 0) cols_ = more.cols_;
  rows_ += more.rows_;
  append(values_, more.values_);
}

}  // namespace retrodict::impl
