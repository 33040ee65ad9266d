#include "reductions/emulator/kriging.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

Vector column_squares(const Matrix& matrix) {
  Vector squares(matrix.cols());
  for (size_t r = 0; r < matrix.rows(); ++r) {
    for (size_t c = 0; c < matrix.cols(); ++c) squares[c] += matrix(r, c) * matrix(r, c);
  }
  return squares;
}

}  // namespace

Matrix Kriging::kernel(const Matrix& points) const {
  Matrix products = rows_ * points;
  const Vector squares = column_squares(points);
  for (size_t r = 0; r < products.rows(); ++r) {
    const std::span<double> row = products.row(r);
    for (size_t c = 0; c < row.size(); ++c)
      row[c] += 1 / std::sqrt(1 + std::abs(squares_[r] + squares[c] - 2 * row[c]));
  }
  return products;
}

std::optional<Kriging> Kriging::fit(const Matrix& points, const Matrix& values,
                                    const Vector& nuggets) {
  constexpr double kRounding = 2e-14;  // of a diagonal entry
  Kriging fitted;
  fitted.rows_ = transpose(points);
  fitted.squares_ = column_squares(points);
  Matrix covariance = fitted.kernel(points);
  for (size_t i = 0; i < nuggets.size(); ++i)
    covariance(i, i) += nuggets[i] + kRounding * covariance(i, i);
  std::optional<Matrix> factor = cholesky(covariance);
  if (!factor) return std::nullopt;
  fitted.factor_ = std::move(*factor);
  fitted.weights_ = transpose(solve_cholesky(fitted.factor_, values));
  return fitted;
}

Matrix Kriging::predict(const Matrix& points) const { return weights_ * kernel(points); }

Vector Kriging::sds(const Matrix& points) const {
  Vector sds = column_squares(points) - column_squares(solve_lower(factor_, kernel(points)));
  for (double& sd : sds) sd = std::sqrt(std::max(1 + sd, 0.0));
  return sds;
}

Kriging::LeftOut Kriging::left_out(size_t count) const {
  // The last block of K⁻¹ is the inverse of L Lᵀ for the last block of L.
  const size_t first = factor_.rows() - count;
  const Matrix block = factor_.row_block(first, count).columns(first, count);
  LeftOut found{weights_.columns(first, count),
                column_squares(solve_lower(block, Matrix::identity(count)))};
  for (size_t r = 0; r < found.residuals.rows(); ++r) {
    for (size_t c = 0; c < count; ++c) found.residuals(r, c) /= found.sds[c];
  }
  for (double& sd : found.sds) sd = 1 / std::sqrt(sd);
  return found;
}

}  // namespace retrodict::impl
