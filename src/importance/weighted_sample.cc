#include "importance/weighted_sample.h"

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

Indices heavier_than(const Vector& weights, double least) {
  Indices indices;
  for (size_t p = 0; p < weights.size(); ++p) {
    if (weights[p] > least) indices.push_back(p);
  }
  return indices;
}

}  // namespace

Vector log_ratios(Vector a, const Vector& b) {
  a = std::move(a) - b;
  for (double& ratio : a) ratio = std::isfinite(ratio) ? ratio : -kInfinity;
  return a;
}

Vector WeightedSample::log_posterior() const {
  return log_ratios(log_weights, -1.0 * log_proposal);
}
Vector WeightedSample::weights() const { return normalised_weights(log_weights); }
double WeightedSample::ess() const { return effective_size(weights()); }
double WeightedSample::log_evidence() const {
  return empty() ? -kInfinity : log_sum_exp(log_weights) - std::log(size());
}

WeightedSample WeightedSample::select(const Indices& indices) const {
  return {points.columns(indices), pick(log_likelihood, indices), pick(log_proposal, indices),
          pick(log_weights, indices)};
}

void WeightedSample::append(const WeightedSample& more) {
  points.append_columns(more.points);
  impl::append(log_likelihood, more.log_likelihood);
  impl::append(log_proposal, more.log_proposal);
  impl::append(log_weights, more.log_weights);
  assert(log_likelihood.size() == size() && log_proposal.size() == size());
}

WeightedSample WeightedSample::reweighted(const Vector& log_target) const {
  return {points, log_likelihood, log_proposal, log_ratios(log_target, log_proposal), strata};
}

WeightedSample WeightedSample::thinned(size_t most, Random random) const {
  constexpr double kNegligible = 1e-30;  // such a point may still show a fit where the mass is not
  const Vector all = weights();
  Indices kept = heavier_than(all, kNegligible);
  Vector shares = pick(all, kept);
  if (kept.size() > most) {
    kept.clear();
    shares.clear();
    for (const size_t p : resample(all, most, random)) {
      if (kept.empty() || kept.back() != p) {
        kept.push_back(p);
        shares.push_back(0);
      }
      shares.back() += 1.0 / most;
    }
  }
  WeightedSample few = select(kept);
  const Vector log_posterior = few.log_posterior();
  few.log_weights = log_each(shares) + Vector(kept.size(), log_evidence() + std::log(kept.size()));
  few.log_proposal = log_posterior - few.log_weights;
  return few;
}

Sample WeightedSample::to_sample() const {
  constexpr double kNegligible = 1e-12;  // far below the Monte Carlo error of any summary
  const Vector all = weights();
  const Indices kept = heavier_than(all, kNegligible);
  return {points.columns(kept), pick(all, kept), pick(log_likelihood, kept)};
}

Sample WeightedSample::to_sample(const Target& target) const {
  Sample sample = to_sample();
  if (sample.weights.empty()) return {};
  sample.parameters = target.to_parameters(sample.parameters).points;
  return sample;
}

WeightedSample weigh(const Target& target, Matrix points, const Density& proposal) {
  Evaluation found = target.evaluate(points);
  Vector log_proposal = proposal.log_density(points);
  Vector log_weights = log_ratios(found.log_likelihood, log_proposal - found.log_prior);
  return {std::move(points), std::move(found.log_likelihood), std::move(log_proposal),
          std::move(log_weights)};
}

WeightedSample draw_weighted(const Target& target, const Density& proposal, size_t count,
                             Random& random) {
  return weigh(target, proposal.draw(count, random), proposal);
}

double total_variation(const WeightedSample& draws, const Density& fit) {
  // The same draws, weighted once for each.
  const Vector log_weights = log_ratios(fit.log_density(draws.points), draws.log_proposal);
  double distance = 0;
  for (const double gap : draws.weights() - normalised_weights(log_weights))
    distance += 0.5 * std::abs(gap);
  return distance;
}

double power_keeping(const Vector& log_weights, double ess, double most) {
  constexpr double kPrecision = 1.01;
  const auto keeps = [&](double power) {
    return effective_size(normalised_weights(power * log_weights)) >= ess;
  };
  if (keeps(most)) return most;
  // On a log scale, since a vague prior can put its first step anywhere.
  double low = keeps(1e-3 * most) ? 1e-3 * most : 1e-300;
  for (double high = most; high > kPrecision * low;) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (keeps(middle) ? low : high) = middle;
  }
  return low;
}

Vector flattened_weights(const Vector& log_weights, double ess) {
  return normalised_weights(power_keeping(log_weights, ess) * log_weights);
}

}  // namespace retrodict::impl
