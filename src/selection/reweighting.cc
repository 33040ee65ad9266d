#include "selection/reweighting.h"

#include <algorithm>
#include <cmath>

#include "contract/bounds.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/shared_points.h"
#include "problem/penalty.h"
#include "reductions/reduction.h"

namespace retrodict::impl {
namespace {

/// −∞ where there is no closed form.
double exact_log_evidence(const Candidate& candidate) {
  const TargetPtr target = reduced_target(candidate, {});
  return target->dimension() == 0 ? target->evaluate(Matrix(0, 1)).log_likelihood[0] : -kInfinity;
}

Vector penalties_at(const Target& target, const Matrix& points) {
  if (target.traits().structure.penalised.empty()) return Vector(points.cols());
  return target.log_base_prior(points) - target.log_prior(points);
}

}  // namespace

Reweighting::Reweighting(const Candidate& base) : exact_(exact_log_evidence(base)) {}

Reweighting::Reweighting(CandidatePtr base, const Sample& sample, size_t most_points, Random random)
    : base_(std::move(base)) {
  const size_t count = sample.parameters.cols();
  const WeightedSample whole{sample.parameters, sample.log_likelihood, Vector(count),
                             sample.weights.empty() ? Vector(count) : log_each(sample.weights)};
  const WeightedSample thinned = whole.thinned(most_points, random);
  const TargetPtr target = base_->target();
  parameters_ = off_bounds(target->traits(), thinned.points);
  rounded_ = parameters_ != thinned.points;
  weights_ = thinned.weights();
  log_likelihood_ = thinned.log_likelihood;
  SharedPoints points(parameters_);
  log_prior_ = points.log_prior(*target);
  normals_ = target->to_normal(points.in(*target).points);
  penalties_ = penalties_at(*target, points.in(*target).points);
}

void Reweighting::normalise_by(Reweighting prior) {
  prior_ = std::make_shared<Reweighting>(std::move(prior));
}

Vector Reweighting::log_changes(const Candidate& other, Way way) const {
  const TargetPtr target = other.target();
  Vector changes;
  if (way == Way::hold_quantiles) {
    const Matrix points = target->from_normal(normals_);
    changes = target->evaluate(points).log_likelihood - log_likelihood_ -
              (penalties_at(*target, points) - penalties_);
  } else {
    changes = SharedPoints(parameters_).log_prior(*target) - log_prior_;
    if (target->traits().likelihood_id != base_->target()->traits().likelihood_id) {
      Vector likelihood;
      if (target->traits().costly) likelihood = other.stored_log_likelihood(parameters_);
      if (likelihood.empty() || !all_finite(likelihood)) {
        likelihood =
            target->variant({.own_parameters = true})->evaluate(parameters_).log_likelihood;
      }
      changes = changes + likelihood - log_likelihood_;
    }
  }
  for (double& change : changes) change = std::isfinite(change) ? change : -kInfinity;
  return changes;
}

Reweighting::Change Reweighting::change(const Candidate& other, Way way) const {
  const Change own = unnormalised_change(other, way);
  if (!prior_ || own.efficiency == 0) return own;
  if (other.target()->traits().structure.penalised.empty()) return {};
  const Change constant =
      prior_->unnormalised_change(*penalised_prior(other, std::make_shared<Budget>()), way);
  if (!std::isfinite(constant.log_ratio)) return {};
  return {own.log_ratio - constant.log_ratio, std::min(own.efficiency, constant.efficiency)};
}

Reweighting::Change Reweighting::unnormalised_change(const Candidate& other, Way way) const {
  if (exact_) {
    const double log_ratio = exact_log_evidence(other) - *exact_;
    return std::isfinite(log_ratio) ? Change{log_ratio, 1} : Change{};
  }
  const Vector log_weights = log_each(weights_) + log_changes(other, way);
  return {log_sum_exp(log_weights),
          effective_size(normalised_weights(log_weights)) / effective_size(weights_)};
}

Reweighting::Way Reweighting::best_way(const std::vector<CandidatePtr>& neighbours) const {
  if (exact_) return Way::hold_draws;
  const TargetTraits& traits = base_->target()->traits();
  const auto moves_bounds = [&](const CandidatePtr& other) {
    return other->target()->traits().lower != traits.lower ||
           other->target()->traits().upper != traits.upper;
  };
  // Draws that stay put cannot see into a support that grows.
  if (std::ranges::any_of(neighbours, moves_bounds)) return Way::hold_quantiles;
  if (traits.costly || traits.constrained) return Way::hold_draws;
  if (rounded_) return Way::hold_quantiles;
  const auto noise = [&](Way way) {
    double total = 0;
    for (const CandidatePtr& other : neighbours) {
      Vector changes = log_changes(*other, way);
      for (double& change : changes) change = std::expm1(change);
      total += weighted_moments(Matrix(1, changes.size(), changes), weights_).covariance(0, 0);
    }
    return total;
  };
  return noise(Way::hold_quantiles) < 0.5 * noise(Way::hold_draws) ? Way::hold_quantiles
                                                                   : Way::hold_draws;
}

}  // namespace retrodict::impl
