#include "methods/transport/particles.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl::transport {
namespace {

constexpr double kPriorShare = 0.05;
constexpr double kTailShare = 0.15;

}  // namespace

Particles Particles::select(const Indices& indices) const {
  return {points.columns(indices), pick(log_likelihood, indices), pick(log_source, indices),
          pick(log_ratio, indices)};
}

void Particles::add(const Particles& more) {
  points.append_columns(more.points);
  append(log_likelihood, more.log_likelihood);
  append(log_source, more.log_source);
  append(log_ratio, more.log_ratio);
}

ParticleSource::ParticleSource(const Target& target, const std::vector<Part>& parts)
    : target_(&target), prior_share_(target.traits().proper ? kPriorShare : 0) {
  std::vector<Component> components;
  for (const auto& [share, part] : parts) {
    for (const Component& component : part) {
      components.push_back({share * component.weight, component.mean, component.factor});
    }
  }
  mixture_.emplace(std::move(components), kTailShare);
}

Particles ParticleSource::draw(size_t count, Random& random) const {
  const size_t from_prior =
      std::ranges::count_if(random.uniforms(count), [&](double u) { return u < prior_share_; });
  Matrix points;
  if (from_prior > 0)
    points = target_->from_normal(random.normals(target_->dimension(), from_prior));
  if (from_prior < count) points.append_columns(mixture_->draw(count - from_prior, random));
  return evaluate(std::move(points));
}

Particles ParticleSource::evaluate(Matrix points) const {
  Evaluation evaluation = target_->evaluate(points);
  Vector log_source = evaluation.log_prior;
  if (mixture_) {
    const Vector fitted = mixture_->log_density(points);
    const double log_prior_share = std::log(prior_share_);
    const double log_fitted_share = std::log1p(-prior_share_);
    for (size_t i = 0; i < fitted.size(); ++i) {
      log_source[i] = log_add_exp(log_prior_share + log_source[i], log_fitted_share + fitted[i]);
    }
  }
  Vector log_ratio = evaluation.log_likelihood + (evaluation.log_prior - log_source);
  std::ranges::replace_if(
      log_ratio, [](double value) { return !std::isfinite(value); }, -kInfinity);
  return {std::move(points), std::move(evaluation.log_likelihood), std::move(log_source),
          std::move(log_ratio)};
}

Vector powered_weights(const Vector& log_weights, double power) {
  return normalised_weights(power * log_weights);
}

double power_keeping(const Vector& log_weights, double ess, double most) {
  const auto keeps = [&](double power) {
    return effective_size(powered_weights(log_weights, power)) >= ess;
  };
  if (keeps(most)) return most;
  // On a log scale, since a vague prior can put its first step anywhere.
  double low = 1e-300;
  double high = most;
  while (high > 1.01 * low) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (keeps(middle) ? low : high) = middle;
  }
  return low;
}

// The shape alone also objects to bounded weights with a few mild outliers, so the largest weight
// must be a fair part of the variance too.
std::optional<Diagnostic> heavy_weights_warning(const Vector& weights) {
  if (largest(weights) < 0.25 * norm(weights)) return std::nullopt;
  const double shape = pareto_shape(weights);
  if (shape <= 0.7) return std::nullopt;
  return flag("heavy-weights", {{"pareto_k", shape}});
}

void require_proper_prior(const Target& target, std::string_view method) {
  if (target.traits().proper) return;
  throw InputError(fmt::format(
      "{} draws from the prior, and flat() cannot be drawn from; give every parameter a proper "
      "prior, or use --method auto or nuts",
      method));
}

}  // namespace retrodict::impl::transport
