#include "reductions/field/annealing.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {

using namespace field_policy;

namespace {

double plain_variance(Vector values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  const double count = values.size();
  return count < 2 ? 0
                   : weighted_moments(as_row(values), {}).covariance(0, 0) * count / (count - 1);
}

}  // namespace

double robust_variance(Vector values) {
  constexpr double kQuartileGap = 1.349;  // of a standard normal
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.size() < 2) return 0;
  const Vector quartiles = weighted_quantiles(values, {}, {0.25, 0.75});
  // Values within reach of the quartiles count in full, since that is the steadier estimate.
  const double reach = 3 * (quartiles[1] - quartiles[0]) / kQuartileGap;
  for (double& value : values)
    value = std::clamp(value, quartiles[0] - reach, quartiles[1] + reach);
  return plain_variance(std::move(values));
}

AnnealingSchedule AnnealingSchedule::with_steps(size_t count) const {
  AnnealingSchedule other{{}, {}, forces};
  for (size_t k = 1; k <= count; ++k) {
    const double place = static_cast<double>(k) * steps() / count;
    const size_t next = std::min(static_cast<size_t>(place), steps() - 1);
    const double before = next == 0 ? 0 : betas[next - 1];
    other.betas.push_back(k == count ? 1 : before + (place - next) * (betas[next] - before));
    other.angles.push_back(angles[next]);
  }
  return other;
}

std::optional<AnnealingPlan> plan_annealing(const Reference& reference, size_t particles,
                                            double most_runs, const Random& random) {
  AnnealingSchedule pilot{{}, {}, reference.model().likelihood.has_gradient()};
  Swarm swarm(reference, particles, pilot.forces, random);
  const Vector& log_ratios = swarm.particles().log_ratios;
  if (largest(log_ratios) == -kInfinity) return std::nullopt;
  const double first_variance = robust_variance(log_ratios);
  Vector log_weights(particles);
  double angle = 0.7, variance = 0, log_evidence = 0;
  const auto log_mean = [&] { return log_sum_exp(log_weights) - std::log(particles); };
  for (double beta = 0; beta < 1;) {
    if ((pilot.steps() + 1.0) * particles > most_runs) return std::nullopt;
    const double sd = std::sqrt(robust_variance(log_ratios));
    // Smaller moves mix more slowly, so the temperature must fall more slowly too.
    const double rise = std::min({kPilotIncrement * std::sqrt(angle) / sd, 0.25, 1 - beta});
    beta = rise == 1 - beta ? 1 : beta + rise;
    variance += std::pow(rise * sd, 2) * steps_to_forget(angle, pilot.forces);
    log_weights = std::move(log_weights) + rise * log_ratios;
    if (const Vector weights = normalised_weights(log_weights);
        effective_size(weights) < 0.7 * particles) {
      Random own = random.child("resample").child(pilot.steps());
      swarm.resample(resample(weights, particles, own));
      log_evidence += log_mean();
      log_weights.assign(particles, 0);
    }
    angle = adapted_angle(angle, swarm.move(beta, angle), pilot.forces);
    pilot.betas.push_back(beta);
    pilot.angles.push_back(angle);
  }
  const double steps = first_variance < kWantedVariance
                           ? 1
                           : pilot.steps() * kPilotShortfall * variance / kWantedVariance;
  if (steps > kMostSteps) return std::nullopt;
  return AnnealingPlan{pilot.with_steps(static_cast<size_t>(std::ceil(steps))),
                       log_evidence + log_mean()};
}

Annealed anneal(const Reference& reference, const AnnealingSchedule& schedule, size_t count,
                const Random& random) {
  Swarm swarm(reference, count, schedule.forces && schedule.steps() > 1, random);
  Vector log_weights(count);
  for (size_t k = 0; k < schedule.steps(); ++k) {
    if (k > 0) swarm.move(schedule.betas[k - 1], schedule.angles[k - 1]);
    const double rise = schedule.betas[k] - (k > 0 ? schedule.betas[k - 1] : 0);
    log_weights = std::move(log_weights) + rise * swarm.particles().log_ratios;
  }
  return {std::move(swarm), std::move(log_weights)};
}

}  // namespace retrodict::impl
