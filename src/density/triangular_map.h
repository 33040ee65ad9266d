#pragma once

#include <optional>

#include "density/mixture.h"

namespace retrodict::impl {

/// A Gaussian with every third-order correction. In whitened coordinates each zᵢ, less a quadratic
/// in those before it, over a spread whose log is linear in them, is a skewed standard normal.
class TriangularMap : public Density {
 public:
  /// Fits log q to `log_target` + a constant, by robust weighted least squares. That has no
  /// sampling noise at a perfect fit, so it finds the whole of a ridge from points on a part of it.
  /// `order` lists the coordinates, those that bend the others first. Nothing if the points are
  /// flat.
  static std::optional<TriangularMap> fit(const Matrix& points, const Vector& weights,
                                          const Vector& log_target, Indices order);
  /// The same, starting from this one.
  TriangularMap refitted(const Matrix& points, const Vector& weights,
                         const Vector& log_target) const;
  static size_t unknowns(size_t dimension) { return start_of(dimension); }

  size_t dimension() const override { return order_.size(); }
  Matrix draw(size_t count, Random& random) const override;
  Vector log_density(const Matrix& points) const override;
  /// The same with a Student t for that share of the normal.
  TriangularMap with_tails(double share) const;
  /// The weighted mean loss that the fit left: half the variance of log target − log q.
  double misfit() const { return misfit_; }

 private:
  /// Coordinate i has the coefficients of its mean, then i + 1 of its log spread, then its skew.
  static size_t mean_terms(size_t i) { return (i + 1) * (i + 2) / 2; }
  static size_t start_of(size_t i);

  Matrix whiten(const Matrix& points) const;
  /// The mean and the log spread of coordinate i, from the rows before it.
  std::pair<Vector, Vector> conditional(size_t i, const Matrix& white) const;
  /// The standard normal images. Adds the log Jacobian of the way there, and where asked gives the
  /// derivatives of log q by the coefficients.
  Matrix straighten(const Matrix& white, Vector& log_jacobian, Matrix* slopes) const;
  void regress_means(const Matrix& white, const Vector& weights);
  void descend(const Matrix& white, const Vector& weights, const Vector& log_target);

  Indices order_;
  Vector centre_;
  Matrix factor_;
  Vector coefficients_;
  Mixture base_;
  double misfit_ = 0;
};

}  // namespace retrodict::impl
