#pragma once

#include <functional>

#include "core/random.h"

namespace retrodict::impl {

/// An affine coupling of each coordinate to all those before it: vᵢ = (uᵢ − shiftᵢ)·exp(−sᵢ). One
/// masked network gives every shift and s, as linear functions of the features 1, u, u² and one
/// layer of hidden units. The output's rows are reversed, so that stacked layers alternate.
class FlowLayer {
 public:
  /// One batch's way through the layer, kept for its way back.
  struct Pass {
    Matrix features;
    Matrix activation_slopes;
    Matrix outputs;         ///< rows 2i and 2i + 1: shiftᵢ, and sᵢ before it is bounded
    Matrix inverse_scales;  ///< exp(−s)
    Matrix result;
    Vector log_jacobian;
  };

  /// It starts as the identity, but for the reversal.
  FlowLayer(size_t dimension, Random& random);

  /// The network reads `inputs`: the points themselves, or a triangular function of them.
  Pass forward(const Matrix& points, const Matrix& inputs) const;
  /// Gives the inputs. Where they are not the points, `to_input` is handed each row of the points
  /// in turn, and makes it that row of the inputs.
  Matrix inverse(const Matrix& result,
                 const std::function<void(size_t, std::span<double>)>& to_input = {}) const;
  /// For an objective with the gradient `by_result`, which also holds Σ weights·log_jacobian:
  /// sets its gradient by the parameters, and returns that by points that were their own inputs.
  Matrix backward(const Pass& pass, const Matrix& by_result, const Vector& weights,
                  Vector& by_parameters) const;

  /// The hidden units' weights, then the outputs'. Those that the mask forbids are and stay zero.
  Vector& parameters() { return parameters_; }
  size_t hidden_parameters() const { return hidden_count() * (dimension_ + 1); }

 private:
  size_t hidden_count() const { return units_ * (dimension_ - 1); }
  size_t feature_count() const { return 1 + 2 * dimension_ + hidden_count(); }
  /// How many of the leading coordinates a feature depends on.
  size_t reach_of(size_t feature) const;
  void set_input(Matrix& features, size_t index, std::span<const double> values) const;
  /// Fills in the hidden units `first` … `first + count − 1`, from the coordinates.
  void activate(Matrix& features, Matrix& slopes, size_t first, size_t count) const;

  size_t dimension_;
  size_t units_;  ///< hidden units for each reach
  Vector parameters_;
  Vector mask_;
};

}  // namespace retrodict::impl
