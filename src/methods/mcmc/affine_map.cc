#include "methods/mcmc/affine_map.h"

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl::mcmc {
namespace {

void multiply_into(const Matrix& a, const Matrix& b, Matrix& product) {
  vector_kernels().multiply(a.data(), b.data(), product.data(), a.rows(), a.cols(), b.cols());
}

}  // namespace

AffineMap::AffineMap(Vector centre, Matrix factor)
    : centre_(std::move(centre)),
      matrix_(std::move(factor)),
      transposed_(transpose(matrix_)),
      log_determinant_(log_diagonal(matrix_)) {}

AffineMap::AffineMap(Vector centre, Vector scale, Matrix directions, Vector stretch)
    : centre_(std::move(centre)),
      scale_(std::move(scale)),
      stretch_(std::move(stretch)),
      matrix_(std::move(directions)),
      transposed_(transpose(matrix_)),
      log_determinant_(sum(log_each(scale_)) + sum(log_each(stretch_))) {}

Matrix AffineMap::factor() const {
  if (dense()) return matrix_;
  Matrix root = Matrix::identity(centre_.size());
  stretch(root, false);
  Matrix lower = cholesky(root * root).value_or(Matrix::identity(centre_.size()));
  rescale(lower, false);
  return lower;
}

Covariance AffineMap::covariance() const {
  return dense() ? Covariance::from_factor(matrix_)
                 : Covariance::from_low_rank(scale_, matrix_, stretch_);
}

void AffineMap::place(const Matrix& whitened, Matrix& points) const {
  if (dense()) {
    multiply_into(matrix_, whitened, points);
  } else {
    points = whitened;
    stretch(points, false);
    rescale(points, false);
  }
  points = shifted(std::move(points), centre_);
}

void AffineMap::whiten_gradients(const Matrix& gradients, Matrix& whitened) const {
  if (dense()) return multiply_into(transposed_, gradients, whitened);
  whitened = gradients;
  rescale(whitened, false);
  stretch(whitened, false);
}

Matrix AffineMap::whiten(const Matrix& points) const {
  Matrix whitened = shifted(points, -1.0 * centre_);
  if (dense()) return solve_lower(matrix_, std::move(whitened));
  rescale(whitened, true);
  stretch(whitened, true);
  return whitened;
}

Matrix AffineMap::place_gradients(Matrix whitened) const {
  if (dense()) return solve_lower_transposed(matrix_, std::move(whitened));
  stretch(whitened, true);
  rescale(whitened, true);
  return whitened;
}

void AffineMap::stretch(Matrix& batch, bool inverse) const {
  if (stretch_.empty()) return;
  Matrix along = matrix_ * batch;
  for (size_t i = 0; i < stretch_.size(); ++i) {
    const double gain = (inverse ? 1 / stretch_[i] : stretch_[i]) - 1;
    for (double& value : along.row(i)) value *= gain;
  }
  batch = std::move(batch) + transposed_ * along;
}

void AffineMap::rescale(Matrix& batch, bool inverse) const {
  for (size_t i = 0; i < scale_.size(); ++i) {
    const double factor = inverse ? 1 / scale_[i] : scale_[i];
    for (double& value : batch.row(i)) value *= factor;
  }
}

}  // namespace retrodict::impl::mcmc
