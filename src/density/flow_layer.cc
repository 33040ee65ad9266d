#include "density/flow_layer.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

constexpr double kLogScaleBound = 10;
// The network sees no input beyond this. Extrapolated, it would make holes in the tails.
constexpr double kInputBound = 3.5;

/// s = raw × this, which keeps |s| under the bound. ds/draw is its cube.
double log_scale_damping(double raw) {
  return 1 / std::sqrt(1 + raw * raw / (kLogScaleBound * kLogScaleBound));
}

}  // namespace

FlowLayer::FlowLayer(size_t dimension, Random& random)
    : dimension_(dimension), units_(std::max<size_t>(3, 16 / dimension)) {
  for (size_t unit = 0; unit < hidden_count(); ++unit) {
    const size_t reach = reach_of(1 + 2 * dimension_ + unit);
    for (size_t input = 0; input <= dimension_; ++input) {
      // A unit starts mostly on the last coordinate in its reach, so that each has some of its own.
      const double spread = input == 0 || input == reach ? 2 : 0.1 / std::sqrt(reach);
      mask_.push_back(input <= reach ? 1 : 0);
      parameters_.push_back(input <= reach ? spread * random.normal() : 0);
    }
  }
  for (size_t output = 0; output < 2 * dimension_; ++output) {
    for (size_t feature = 0; feature < feature_count(); ++feature) {
      mask_.push_back(reach_of(feature) <= output / 2 ? 1 : 0);
    }
  }
  parameters_.resize(mask_.size());
}

size_t FlowLayer::reach_of(size_t feature) const {
  if (feature <= dimension_) return feature;
  if (feature <= 2 * dimension_) return feature - dimension_;
  return (feature - 2 * dimension_ - 1) / units_ + 1;
}

void FlowLayer::set_input(Matrix& features, size_t index, std::span<const double> values) const {
  for (size_t n = 0; n < values.size(); ++n) {
    const double bounded = std::min(std::max(values[n], -kInputBound), kInputBound);
    features(1 + index, n) = bounded;
    features(1 + dimension_ + index, n) = 0.5 * (bounded * bounded - 1);
  }
}

// The activation √(1 + a²) − 2 is quadratic near 0 and linear far out, and has a mean near 0.
void FlowLayer::activate(Matrix& features, Matrix& slopes, size_t first, size_t count) const {
  const size_t points = features.cols();
  double* values = features.data() + (1 + 2 * dimension_ + first) * points;
  double* slope = slopes.data() + first * points;
  vector_kernels().multiply(parameters_.data() + first * (dimension_ + 1), features.data(), values,
                            count, dimension_ + 1, points);
  for (size_t i = 0; i < count * points; ++i) {
    const double root = std::sqrt(1 + values[i] * values[i]);
    slope[i] = values[i] / root;
    values[i] = root - 2;
  }
}

FlowLayer::Pass FlowLayer::forward(const Matrix& points, const Matrix& inputs) const {
  const size_t d = dimension_;
  const size_t count = points.cols();
  Pass pass{Matrix(feature_count(), count, 1),
            Matrix(hidden_count(), count),
            Matrix(2 * d, count),
            Matrix(d, count),
            Matrix(d, count),
            Vector(count)};
  for (size_t i = 0; i < d; ++i) set_input(pass.features, i, inputs.row(i));
  activate(pass.features, pass.activation_slopes, 0, hidden_count());
  vector_kernels().multiply(parameters_.data() + hidden_parameters(), pass.features.data(),
                            pass.outputs.data(), 2 * d, feature_count(), count);
  for (size_t i = 0; i < d; ++i) {
    for (size_t n = 0; n < count; ++n) {
      const double raw = pass.outputs(2 * i + 1, n);
      pass.inverse_scales(i, n) = -raw * log_scale_damping(raw);
      pass.log_jacobian[n] += pass.inverse_scales(i, n);
    }
  }
  vector_kernels().exp(pass.inverse_scales.data(), d * count);
  for (size_t i = 0; i < d; ++i) {
    for (size_t n = 0; n < count; ++n) {
      pass.result(d - 1 - i, n) =
          (points(i, n) - pass.outputs(2 * i, n)) * pass.inverse_scales(i, n);
    }
  }
  return pass;
}

Matrix FlowLayer::inverse(const Matrix& result,
                          const std::function<void(size_t, std::span<double>)>& to_input) const {
  const size_t d = dimension_;
  const size_t count = result.cols();
  Matrix features(feature_count(), count, 1);  // a feature not yet known has no weight
  Matrix slopes(hidden_count(), count);
  Matrix outputs(2, count);
  Matrix inputs(d, count);
  for (size_t i = 0; i < d; ++i) {
    if (i > 0) activate(features, slopes, (i - 1) * units_, units_);
    vector_kernels().multiply(parameters_.data() + hidden_parameters() + 2 * i * feature_count(),
                              features.data(), outputs.data(), 2, feature_count(), count);
    for (double& raw : outputs.row(1)) raw *= log_scale_damping(raw);
    vector_kernels().exp(outputs.row(1).data(), count);
    const std::span<double> row = inputs.row(i);
    for (size_t n = 0; n < count; ++n) {
      row[n] = outputs(0, n) + outputs(1, n) * result(d - 1 - i, n);
    }
    if (to_input) to_input(i, row);
    set_input(features, i, row);
  }
  return inputs;
}

Matrix FlowLayer::backward(const Pass& pass, const Matrix& by_result, const Vector& weights,
                           Vector& by_parameters) const {
  const size_t d = dimension_;
  const size_t count = weights.size();
  Matrix by_points(d, count);
  Matrix by_outputs(2 * d, count);
  for (size_t i = 0; i < d; ++i) {
    for (size_t n = 0; n < count; ++n) {
      const double outer = by_result(d - 1 - i, n);
      const double damping = log_scale_damping(pass.outputs(2 * i + 1, n));
      by_points(i, n) = outer * pass.inverse_scales(i, n);
      by_outputs(2 * i, n) = -by_points(i, n);
      by_outputs(2 * i + 1, n) =
          -(outer * pass.result(d - 1 - i, n) + weights[n]) * damping * damping * damping;
    }
  }
  const auto split = parameters_.begin() + hidden_parameters();
  const Matrix hidden_weights(hidden_count(), d + 1, Vector(parameters_.begin(), split));
  const Matrix output_weights(2 * d, feature_count(), Vector(split, parameters_.end()));
  const Matrix by_features = transpose(output_weights) * by_outputs;
  Matrix by_hidden = by_features.row_block(1 + 2 * d, hidden_count());
  for (size_t i = 0; i < by_hidden.values().size(); ++i) {
    by_hidden.data()[i] *= pass.activation_slopes.data()[i];
  }
  const Matrix through_hidden = transpose(hidden_weights) * by_hidden;
  for (size_t i = 0; i < d; ++i) {
    for (size_t n = 0; n < count; ++n) {
      if (std::abs(pass.features(1 + i, n)) == kInputBound) continue;
      by_points(i, n) += by_features(1 + i, n) + through_hidden(1 + i, n) +
                         by_features(1 + d + i, n) * pass.features(1 + i, n);
    }
  }
  const Matrix features = transpose(pass.features);
  by_parameters = (by_hidden * features.columns(0, d + 1)).values();
  append(by_parameters, (by_outputs * features).values());
  for (size_t i = 0; i < mask_.size(); ++i) by_parameters[i] *= mask_[i];
  return by_points;
}

}  // namespace retrodict::impl
