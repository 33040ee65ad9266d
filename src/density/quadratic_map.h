#pragma once

#include "core/matrix.h"

namespace retrodict::impl {

/// A triangular map that straightens a cloud of points: each coordinate, less a sparse quadratic
/// in those before it, over the spread that is left. Its Jacobian is constant.
class QuadraticMap {
 public:
  /// The product of two standardised coordinates; the position `dimension` stands for 1.
  struct Term {
    size_t first = 0, second = 0;
  };
  struct Regression {
    std::vector<Term> terms;
    Vector coefficients;
    double spread = 1;
  };

  /// Chooses the order and the terms by stepwise weighted least squares. The weights sum to 1, and
  /// the points are worth `ess` independent ones. Unless `curved`, the map is linear.
  QuadraticMap(const Matrix& points, const Vector& weights, double ess, bool curved);

  /// The points, centred and scaled, with their rows in the map's own order and then a row of ones.
  Matrix standardise(const Matrix& points) const;
  Matrix restore(const Matrix& standard) const;
  Matrix straighten(const Matrix& standard) const;
  /// Undoes `straighten` for one row, in place. `standard` holds the rows before it and the ones.
  void bend(size_t row, std::span<double> values, const Matrix& standard) const;
  /// log |∂ straightened / ∂ points|
  double log_jacobian() const;
  /// Roughly the log-likelihood that spreads which depend on earlier coordinates would gain.
  double funnel_gain() const { return funnel_gain_; }
  const Indices& order() const { return order_; }

 private:
  Vector centre_, scale_;
  Indices order_;
  double funnel_gain_ = 0;
  std::vector<Regression> regressions_;  ///< their terms count rows in that order
};

}  // namespace retrodict::impl
