#include "density/flow.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"

namespace retrodict::impl {
namespace {

/// Calls body(first, count) on fixed blocks of points, small enough to stay in the cache.
void for_flow_blocks(const Matrix& points, const std::function<void(size_t, size_t)>& body) {
  constexpr size_t kBlock = 128;
  const double nanoseconds = kBlock * (40.0 + 2.0 * points.rows()) * points.rows();
  parallel_for((points.cols() + kBlock - 1) / kBlock, nanoseconds, [&](size_t block) {
    body(block * kBlock, std::min(kBlock, points.cols() - block * kBlock));
  });
}

/// Each point's gradient of the log density, times its coefficient.
Matrix weighted_scores(const Mixture& mixture, const Matrix& points, const Vector& coefficients) {
  const Matrix shares = mixture.responsibilities(points);
  Matrix scores(points.rows(), points.cols());
  for (size_t k = 0; k < shares.rows(); ++k) {
    const Component& component = mixture.components()[k];
    const Matrix pulls = component.covariance.solve(shifted(points, -1.0 * component.mean));
    for (size_t i = 0; i < points.rows(); ++i) {
      for (size_t n = 0; n < points.cols(); ++n) {
        scores(i, n) -= coefficients[n] * shares(k, n) * pulls(i, n);
      }
    }
  }
  return scores;
}

}  // namespace

Flow::Flow(QuadraticMap map, size_t layer_pairs, Mixture base, Random random)
    : map_(std::move(map)), base_(std::move(base)) {
  for (size_t i = 0; i < 2 * layer_pairs; ++i) layers_.emplace_back(dimension(), random);
}

Matrix Flow::draw(size_t count, Random& random) const {
  return from_base(base_.draw(count, random));
}

Vector Flow::log_density(const Matrix& points) const {
  Vector values(points.cols(), map_.log_jacobian());
  const Matrix latents = to_base(points, values);
  values = values + base_.log_density(latents);
  std::ranges::replace_if(values, [](double v) { return !std::isfinite(v); }, -kInfinity);
  return values;
}

Matrix Flow::to_base(const Matrix& points) const {
  Vector log_jacobian(points.cols());
  return to_base(points, log_jacobian);
}

Matrix Flow::to_base(const Matrix& points, std::span<double> log_jacobian) const {
  Matrix latents(points.rows(), points.cols());
  for_flow_blocks(points, [&](size_t first, size_t count) {
    std::vector<FlowLayer::Pass> passes;
    latents.set_columns(first, run_layers(points.columns(first, count), passes,
                                          log_jacobian.subspan(first, count)));
  });
  return latents;
}

// The first layer's network reads the points as they were before straightening, since it is in
// those that a posterior's structure is sparse.
Matrix Flow::run_layers(const Matrix& points, std::vector<FlowLayer::Pass>& passes,
                        std::span<double> log_jacobian) const {
  const Matrix standard = map_.standardise(points);
  Matrix latents = map_.straighten(standard);
  for (const FlowLayer& layer : layers_) {
    passes.push_back(layer.forward(latents, passes.empty() ? standard : latents));
    latents = passes.back().result;
    for (size_t n = 0; n < points.cols(); ++n) log_jacobian[n] += passes.back().log_jacobian[n];
  }
  return latents;
}

Matrix Flow::from_base(const Matrix& latents) const {
  Matrix points(latents.rows(), latents.cols());
  for_flow_blocks(latents, [&](size_t first, size_t count) {
    Matrix block = latents.columns(first, count);
    Matrix standard(dimension() + 1, count, 1);
    const auto bend = [&](size_t row, std::span<double> values) {
      map_.bend(row, values, standard);
      std::ranges::copy(values, standard.row(row).begin());
    };
    if (layers_.empty()) {
      for (size_t row = 0; row < dimension(); ++row) bend(row, block.row(row));
    } else {
      for (size_t i = layers_.size() - 1; i > 0; --i) block = layers_[i].inverse(block);
      layers_.front().inverse(block, bend);
    }
    points.set_columns(first, map_.restore(standard));
  });
  return points;
}

Flow Flow::with_base(Mixture base) const {
  Flow copy = *this;
  copy.base_ = std::move(base);
  return copy;
}

std::vector<Vector> Flow::gradient(const Matrix& points,
                                   const std::function<Vector(const Vector&)>& coefficients) const {
  std::vector<FlowLayer::Pass> passes;
  Vector log_jacobian(points.cols(), map_.log_jacobian());
  const Matrix latents = run_layers(points, passes, log_jacobian);
  const Vector weights = coefficients(log_jacobian + base_.log_density(latents));
  Matrix by_points = weighted_scores(base_, latents, weights);
  std::vector<Vector> gradients(layers_.size());
  for (size_t i = layers_.size(); i-- > 0;) {
    by_points = layers_[i].backward(passes[i], by_points, weights, gradients[i]);
  }
  return gradients;
}

}  // namespace retrodict::impl
