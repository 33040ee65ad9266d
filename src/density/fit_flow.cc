#include "density/fit_flow.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr size_t kFlowBatch = 128;

struct FlowExamples {
  Matrix points;
  Vector weights;
  Vector log_target;

  FlowExamples subset(const Indices& indices) const {
    const Vector kept = pick(weights, indices);
    return {points.columns(indices), (1 / sum(kept)) * kept,
            log_target.empty() ? Vector() : pick(log_target, indices)};
  }
};

/// Light points are thinned by resampling, which also drops those that have no weight.
FlowExamples thinned_examples(FlowExamples all, Random& random) {
  constexpr size_t kTickets = 16'000;
  if (all.weights.empty()) all.weights.assign(all.points.cols(), 1.0 / all.points.cols());
  Indices chosen = resample(all.weights, kTickets, random);
  std::ranges::fill(all.weights, 0);
  for (size_t index : chosen) ++all.weights[index];
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return all.subset(chosen);
}

/// The loss is −λ·log q + Huber(log target − log q − its mean). The first term alone would be
/// maximum likelihood. The second has no sampling noise at a perfect fit, but cannot see mass that
/// the flow puts where there are no points.
struct FlowLoss {
  double value = 0;
  Vector coefficients;  ///< −∂ value / ∂ log q, at each point

  FlowLoss(const Vector& log_q, const Vector& weights, const Vector& log_target) {
    constexpr double kLikelihoodShare = 0.4;
    constexpr double kHuberWidth = 1;
    const double share = log_target.empty() ? 1 : kLikelihoodShare;
    value = -share * dot(weights, log_q);
    coefficients = share * weights;
    if (log_target.empty()) return;
    const Vector gaps = log_target - log_q;
    const double level = weighted_quantiles(gaps, weights, {0.5}).front();
    Vector pulls(gaps.size());
    for (size_t n = 0; n < gaps.size(); ++n) {
      pulls[n] = std::clamp(gaps[n] - level, -kHuberWidth, kHuberWidth);
      value += weights[n] * pulls[n] * (gaps[n] - level - 0.5 * pulls[n]);
    }
    const double mean_pull = dot(weights, pulls);
    for (size_t n = 0; n < gaps.size(); ++n) coefficients[n] += weights[n] * (pulls[n] - mean_pull);
  }
};

/// Adam, uphill, with a lasso on the output weights. Adam's steps are in units of the gradient's
/// noise in a batch, so one threshold zeroes every weight that the whole sample cannot tell from 0.
class FlowOptimiser {
 public:
  explicit FlowOptimiser(double threshold) : threshold_(threshold) {}

  void step(Flow& flow, const std::vector<Vector>& gradients, double rate) {
    if (!std::ranges::all_of(gradients, [](const Vector& g) { return all_finite(g); })) return;
    means_.resize(gradients.size());
    squares_.resize(gradients.size());
    ++steps_;
    // Running averages that start as plain ones need no correction for bias.
    const double fast = std::max(0.1, 1.0 / steps_);
    const double slow = std::max(0.01, 1.0 / steps_);
    for (size_t l = 0; l < gradients.size(); ++l) {
      Vector& parameters = flow.layers()[l].parameters();
      const size_t unpenalised = flow.layers()[l].hidden_parameters();
      means_[l].resize(parameters.size());
      squares_[l].resize(parameters.size());
      for (size_t i = 0; i < parameters.size(); ++i) {
        // A point far out in a tail would otherwise swamp both averages for the rest of the run.
        const double limit = squares_[l][i] > 0 ? 4 * std::sqrt(squares_[l][i]) : kInfinity;
        const double gradient = std::clamp(gradients[l][i], -limit, limit);
        const double mean = means_[l][i] += fast * (gradient - means_[l][i]);
        const double square = squares_[l][i] += slow * (gradient * gradient - squares_[l][i]);
        const double moved = parameters[i] + rate * mean / (std::sqrt(square) + 1e-8);
        const double shrinkage = i < unpenalised ? 0 : rate * threshold_;
        parameters[i] = moved - std::clamp(moved, -shrinkage, shrinkage);
      }
    }
  }

 private:
  double threshold_;
  size_t steps_ = 0;
  std::vector<Vector> means_, squares_;
};

/// The image of a Gaussian under a map that is linear.
Component straightened_component(const Component& component, const QuadraticMap& map) {
  const auto image = [&](const Matrix& points) { return map.straighten(map.standardise(points)); };
  const Vector mean = image(Matrix::repeat(component.mean)).values();
  const Matrix root =
      shifted(image(shifted(component.covariance.factor(), component.mean)), -1.0 * mean);
  return {component.weight, mean, Covariance::from_factor(lower_factor(root))};
}

Flow untrained_flow(const FlowExamples& examples, const FlowSettings& settings, Random random) {
  const size_t d = examples.points.rows();
  const bool one_mode = settings.modes.size() < 2;
  QuadraticMap map(examples.points, examples.weights, effective_size(examples.weights), one_mode);
  std::vector<Component> base{{1, Vector(d), Covariance::identity(d)}};
  if (!one_mode) {
    base =
        refine_mixture(Mixture(settings.modes), examples.points, examples.weights, 5).components();
    for (Component& component : base) component = straightened_component(component, map);
  }
  return {std::move(map), settings.steps > 0 ? settings.layer_pairs : 0, Mixture(std::move(base)),
          random};
}

/// A base with several components follows the layers by EM.
Flow with_refined_base(const Flow& flow, const FlowExamples& examples) {
  if (flow.base().components().size() == 1) return flow;
  return flow.with_base(
      refine_mixture(flow.base(), flow.to_base(examples.points), examples.weights, 2));
}

Flow train_flow(Flow flow, const FlowExamples& examples, const FlowSettings& settings,
                Random& random) {
  const size_t steps = settings.steps;
  constexpr double kLassoStrength = 0.3;  // in standard errors of a weight
  constexpr size_t kChecks = 8;
  constexpr size_t kOneHeldOutIn = 6;
  Indices held;
  Indices used;
  for (size_t n = 0; n < examples.points.cols(); ++n) {
    (n % kOneHeldOutIn == 0 ? held : used).push_back(n);
  }
  const FlowExamples held_out = examples.subset(held);
  const FlowExamples training = examples.subset(used);
  // One stray point must not decide between two flows, so each can lose only so much.
  constexpr double kWorstFall = 10;
  const Vector first_log_q = flow.log_density(held_out.points);
  const auto held_out_loss = [&](const Flow& candidate) {
    Vector log_q = candidate.log_density(held_out.points);
    for (size_t n = 0; n < log_q.size(); ++n) {
      log_q[n] = std::max(log_q[n], first_log_q[n] - kWorstFall);
    }
    return FlowLoss(log_q, held_out.weights, held_out.log_target).value;
  };
  Flow best = flow;
  double least_loss = held_out_loss(flow);
  FlowOptimiser optimiser(kLassoStrength *
                          std::sqrt(kFlowBatch / effective_size(training.weights)));
  const double top_rate = (settings.earlier ? 0.04 : 0.1) / std::sqrt(flow.dimension());
  const Vector equal(kFlowBatch, 1.0 / kFlowBatch);
  Indices queue;
  for (size_t step = 0; step < steps; ++step) {
    if (queue.empty()) {
      const size_t count = 64 * kFlowBatch;
      queue = pick(resample(training.weights, count, random), random.permutation(count));
    }
    const FlowExamples batch = training.subset(Indices(queue.end() - kFlowBatch, queue.end()));
    queue.resize(queue.size() - kFlowBatch);
    const double rate = top_rate * std::min(1.0, (step + 1) / 10.0) * 0.5 *
                        (1 + std::cos(std::numbers::pi * step / steps));
    optimiser.step(
        flow,
        flow.gradient(batch.points,
                      [&](const Vector& log_q) {
                        return all_finite(log_q)
                                   ? FlowLoss(log_q, equal, batch.log_target).coefficients
                                   : Vector(kFlowBatch, kNaN);
                      }),
        rate);
    if ((step + 1) * kChecks / steps == step * kChecks / steps) continue;
    flow = with_refined_base(flow, training);
    if (const double loss = held_out_loss(flow); loss < least_loss) {
      least_loss = loss;
      best = flow;
    }
  }
  // Affine layers cannot skew a coordinate that depends on no other. A few components can.
  if (best.base().components().size() > 1) return best;
  constexpr size_t kMostComponents = 4;
  const Flow shaped =
      best.with_base(fit_mixture(best.to_base(training.points), training.weights,
                                 effective_size(training.weights), kMostComponents, random));
  return held_out_loss(shaped) < least_loss ? shaped : best;
}

}  // namespace

Flow fit_flow(const Matrix& points, const Vector& weights, const Vector& log_target,
              const FlowSettings& settings, Random random) {
  constexpr double kLeastToTrainOn = 30;
  const FlowExamples examples = thinned_examples({points, weights, log_target}, random);
  Flow flow = settings.earlier ? with_refined_base(settings.earlier->with_tails(0), examples)
                               : untrained_flow(examples, settings, random.child("start"));
  if (settings.steps == 0 || effective_size(examples.weights) < kLeastToTrainOn) return flow;
  return train_flow(std::move(flow), examples, settings, random);
}

}  // namespace retrodict::impl
