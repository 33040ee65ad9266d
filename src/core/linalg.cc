#include "core/linalg.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "core/vector_math.h"

namespace retrodict::impl {

Vector operator+(Vector a, const Vector& b) {
  assert(a.size() == b.size());
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

Vector operator-(Vector a, const Vector& b) {
  assert(a.size() == b.size());
  for (size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

Vector operator*(double factor, Vector a) {
  for (double& entry : a) entry *= factor;
  return a;
}

Matrix operator+(Matrix a, const Matrix& b) {
  a.values() = std::move(a.values()) + b.values();
  return a;
}

Matrix operator-(Matrix a, const Matrix& b) {
  a.values() = std::move(a.values()) - b.values();
  return a;
}

Matrix operator*(double factor, Matrix a) {
  a.values() = factor * std::move(a.values());
  return a;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  assert(a.cols() == b.rows());
  Matrix product(a.rows(), b.cols());
  vector_kernels().multiply(a.data(), b.data(), product.data(), a.rows(), a.cols(), b.cols());
  return product;
}

Vector operator*(const Matrix& a, const Vector& x) {
  assert(a.rows() == 0 || a.cols() == x.size());
  Vector product(a.rows());
  for (size_t r = 0; r < a.rows(); ++r) product[r] = dot(a.row(r), x);
  return product;
}

double dot(std::span<const double> a, std::span<const double> b) {
  assert(a.size() == b.size());
  return vector_kernels().dot(a.data(), b.data(), a.size());
}

double norm(std::span<const double> a) { return std::sqrt(dot(a, a)); }

double sum(std::span<const double> a) { return vector_kernels().sum(a.data(), a.size()); }

bool all_finite(std::span<const double> a) {
  return std::ranges::all_of(a, [](double x) { return std::isfinite(x); });
}

Matrix transpose(const Matrix& a) {
  Matrix result(a.cols(), a.rows());
  for (size_t r = 0; r < a.rows(); ++r) {
    for (size_t c = 0; c < a.cols(); ++c) result(c, r) = a(r, c);
  }
  return result;
}

Matrix gram(const Matrix& a) {
  constexpr size_t kStrip = 64;  // of columns, which then stay in the cache
  const Matrix columns = transpose(a);
  Matrix product(a.cols(), a.cols());
  parallel_for((a.cols() + kStrip - 1) / kStrip, 0.03 * kStrip * a.values().size(),
               [&](size_t strip) {
                 const size_t first = strip * kStrip, count = std::min(kStrip, a.cols() - first);
                 const Matrix right = a.columns(first, count);
                 Matrix block(a.cols() - first, count);
                 vector_kernels().multiply(columns.data() + first * a.rows(), right.data(),
                                           block.data(), block.rows(), a.rows(), count);
                 for (size_t r = 0; r < block.rows(); ++r) {
                   for (size_t c = 0; c < count; ++c)
                     product(first + r, first + c) = product(first + c, first + r) = block(r, c);
                 }
               });
  return product;
}

Matrix outer(const Vector& a, const Vector& b) {
  return Matrix(a.size(), 1, a) * Matrix(1, b.size(), b);
}

Vector diagonal(const Matrix& a) {
  Vector entries(std::min(a.rows(), a.cols()));
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = a(i, i);
  return entries;
}

Matrix shifted(Matrix points, const Vector& shift) {
  assert(points.rows() == shift.size());
  for (size_t r = 0; r < points.rows(); ++r) {
    for (double& entry : points.row(r)) entry += shift[r];
  }
  return points;
}

std::optional<Matrix> cholesky(const Matrix& a) {
  assert(a.rows() == a.cols());
  Matrix lower(a.rows(), a.rows());
  if (!vector_kernels().cholesky(a.data(), lower.data(), a.rows())) return std::nullopt;
  return lower;
}

Matrix lower_factor(const Matrix& root) {
  Matrix upper = qr_factor(transpose(root));
  for (size_t r = 0; r < upper.rows(); ++r) {
    if (upper(r, r) >= 0) continue;
    for (double& entry : upper.row(r)) entry = -entry;
  }
  return transpose(upper);
}

double log_diagonal(const Matrix& lower) {
  double total = 0;
  for (size_t i = 0; i < lower.rows(); ++i) total += std::log(lower(i, i));
  return total;
}

Matrix solve_lower(const Matrix& lower, Matrix b) {
  assert(lower.rows() == b.rows() && lower.cols() == b.rows());
  vector_kernels().solve_lower(lower.data(), b.data(), b.rows(), b.cols(), false);
  return b;
}

Vector inverse_diagonal(const Matrix& lower) {
  constexpr size_t kStrip = 32;  // of columns, which then stay in the cache
  const size_t size = lower.rows();
  Vector entries(size);
  parallel_for((size + kStrip - 1) / kStrip, 0.03 * kStrip * lower.values().size(),
               [&](size_t strip) {
                 const size_t first = strip * kStrip, count = std::min(kStrip, size - first);
                 Matrix units(size, count);
                 for (size_t c = 0; c < count; ++c) units(first + c, c) = 1;
                 const Matrix roots = transpose(solve_lower(lower, std::move(units)));
                 for (size_t c = 0; c < count; ++c)
                   entries[first + c] = dot(roots.row(c), roots.row(c));
               });
  return entries;
}

Vector solve_lower(const Matrix& lower, const Vector& b) {
  return solve_lower(lower, Matrix(b.size(), 1, b)).values();
}

Matrix solve_lower_transposed(const Matrix& lower, Matrix b) {
  assert(lower.rows() == b.rows() && lower.cols() == b.rows());
  vector_kernels().solve_lower(lower.data(), b.data(), b.rows(), b.cols(), true);
  return b;
}

Vector solve_lower_transposed(const Matrix& lower, const Vector& b) {
  return solve_lower_transposed(lower, Matrix(b.size(), 1, b)).values();
}

Matrix solve_cholesky(const Matrix& lower, Matrix b) {
  return solve_lower_transposed(lower, solve_lower(lower, std::move(b)));
}

Vector solve_cholesky(const Matrix& lower, const Vector& b) {
  return solve_cholesky(lower, Matrix(b.size(), 1, b)).values();
}

}  // namespace retrodict::impl
