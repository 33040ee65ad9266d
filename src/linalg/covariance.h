#pragma once

#include <memory>

#include "core/matrix.h"

namespace retrodict::impl {

/// A positive definite matrix C = L Lᵀ, known by what its root L does. Copies are cheap. A new
/// storage, such as a sparse precision, is one more Root.
class Covariance {
 public:
  class Root {
   public:
    virtual ~Root() = default;
    virtual size_t dimension() const = 0;
    /// L x or Lᵀ x, and L⁻¹ x or L⁻ᵀ x, for each column.
    virtual Matrix multiply(Matrix x, bool transposed) const = 0;
    virtual Matrix solve(Matrix x, bool transposed) const = 0;
    virtual double log_determinant() const = 0;
    /// The length of each row.
    virtual Vector row_norms() const = 0;
    /// diag(scales) L
    virtual std::shared_ptr<const Root> scaled(const Vector& scales) const = 0;
  };

  Covariance() = default;
  explicit Covariance(std::shared_ptr<const Root> root) : root_(std::move(root)) {}
  /// From its lower Cholesky factor.
  static Covariance from_factor(Matrix lower);
  static Covariance from_sds(Vector sds);
  /// L = diag(scales) · (I + Uᵀ diag(stretches − 1) U), with orthonormal `directions` for U's rows.
  static Covariance from_low_rank(Vector scales, Matrix directions, const Vector& stretches);
  static Covariance identity(size_t size) { return from_sds(Vector(size, 1.0)); }

  size_t dimension() const { return root_->dimension(); }
  /// L z: standard normal columns become draws.
  Matrix colour(Matrix normals) const { return root_->multiply(std::move(normals), false); }
  Vector colour(const Vector& normals) const { return colour(Matrix::repeat(normals)).values(); }
  /// L⁻¹ x
  Matrix whiten(Matrix offsets) const { return root_->solve(std::move(offsets), false); }
  Vector whiten(const Vector& offset) const { return whiten(Matrix::repeat(offset)).values(); }
  /// Lᵀ g: a gradient by x becomes one by the whitened point.
  Vector whiten_gradient(const Vector& gradient) const;
  /// C⁻¹ x
  Matrix solve(Matrix x) const { return root_->solve(whiten(std::move(x)), true); }
  /// ½ log det C
  double log_root_determinant() const { return root_->log_determinant(); }
  Vector sds() const { return root_->row_norms(); }
  /// Of each coordinate, with the others held.
  double conditional_sd(size_t index) const;
  /// With each coordinate's sd multiplied.
  Covariance scaled(const Vector& scales) const { return Covariance(root_->scaled(scales)); }
  Covariance scaled(double scale) const { return scaled(Vector(dimension(), scale)); }
  /// The dense lower Cholesky factor, for methods that are dense by nature.
  Matrix factor() const;

 private:
  std::shared_ptr<const Root> root_;
};

}  // namespace retrodict::impl
