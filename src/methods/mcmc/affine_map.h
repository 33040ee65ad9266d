#pragma once

#include "linalg/covariance.h"

namespace retrodict::impl::mcmc {

/// An affine map x = centre + A z, meant to make a posterior standard normal in z. A Aᵀ is the
/// inverse metric of Hamiltonian Monte Carlo. Every matrix is a batch, one point a column.
class AffineMap {
 public:
  /// A is the lower-triangular `factor`.
  AffineMap(Vector centre, Matrix factor);
  /// A = diag(scale) · (I + Uᵀ diag(stretch − 1) U), where the rows of U are the orthonormal
  /// `directions`. With none, A is diagonal.
  AffineMap(Vector centre, Vector scale, Matrix directions, Vector stretch);

  const Vector& centre() const { return centre_; }
  double log_determinant() const { return log_determinant_; }
  /// The lower Cholesky factor of A Aᵀ.
  Matrix factor() const;
  /// A Aᵀ, in no more storage than the map has.
  Covariance covariance() const;

  // These two run at every step of a chain, so they fill a matrix that already has the right shape.
  /// points = centre + A · whitened
  void place(const Matrix& whitened, Matrix& points) const;
  /// whitened = Aᵀ · gradients
  void whiten_gradients(const Matrix& gradients, Matrix& whitened) const;

  /// A⁻¹ (points − centre)
  Matrix whiten(const Matrix& points) const;
  /// A⁻ᵀ · whitened
  Matrix place_gradients(Matrix whitened) const;

 private:
  bool dense() const { return scale_.empty(); }
  /// Applies the stretch along the directions, or the scale, to the power 1 or −1.
  void stretch(Matrix& batch, bool inverse) const;
  void rescale(Matrix& batch, bool inverse) const;

  Vector centre_, scale_, stretch_;
  Matrix matrix_, transposed_;  ///< A where it is dense; otherwise U
  double log_determinant_ = 0;
};

}  // namespace retrodict::impl::mcmc
