#pragma once

#include <cassert>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <span>
#include <vector>

namespace retrodict::impl {

using std::size_t;
using Vector = std::vector<double>;
using Indices = std::vector<size_t>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kLogTwoPi = 1.8378770664093454836;

/// A dense matrix, stored by rows. A batch of points is a matrix with one point per column, so
/// that each coordinate is contiguous and runs over vector lanes.
class Matrix {
 public:
  Matrix() = default;
  Matrix(size_t rows, size_t cols, double fill = 0)
      : rows_(rows), cols_(cols), values_(rows * cols, fill) {}
  Matrix(size_t rows, size_t cols, Vector values)
      : rows_(rows), cols_(cols), values_(std::move(values)) {
    assert(values_.size() == rows * cols);
  }
  static Matrix from_rows(std::initializer_list<Vector> rows);
  static Matrix from_columns(const std::vector<Vector>& columns);
  /// `count` columns, each equal to `column`.
  static Matrix repeat(const Vector& column, size_t count = 1);
  static Matrix diagonal(const Vector& entries);
  static Matrix identity(size_t size) { return diagonal(Vector(size, 1.0)); }

  size_t rows() const { return rows_; }
  size_t cols() const { return cols_; }
  bool empty() const { return values_.empty(); }
  double& operator()(size_t row, size_t col) { return values_[index_of(row, col)]; }
  double operator()(size_t row, size_t col) const { return values_[index_of(row, col)]; }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }
  Vector& values() { return values_; }
  const Vector& values() const { return values_; }
  std::span<double> row(size_t index) { return {data() + index * cols_, cols_}; }
  std::span<const double> row(size_t index) const { return {data() + index * cols_, cols_}; }

  Vector column(size_t index) const;
  void set_column(size_t index, const Vector& values);
  Matrix columns(const Indices& indices) const;
  Matrix columns(size_t first, size_t count) const;
  void set_columns(size_t first, const Matrix& block);
  Matrix row_block(size_t first, size_t count) const;
  /// Either may be applied to a default-constructed matrix.
  void append_columns(const Matrix& more);
  void append_rows(const Matrix& more);

  bool operator==(const Matrix&) const = default;

 private:
  size_t index_of(size_t row, size_t col) const {
    assert(row < rows_ && col < cols_);
    return row * cols_ + col;
  }

  size_t rows_ = 0;
  size_t cols_ = 0;
  Vector values_;
};

template <class T>
std::vector<T> pick(const std::vector<T>& values, const Indices& indices) {
  std::vector<T> picked;
  picked.reserve(indices.size());
  for (size_t index : indices) picked.push_back(values[index]);
  return picked;
}

template <class T>
void append(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

}  // namespace retrodict::impl
