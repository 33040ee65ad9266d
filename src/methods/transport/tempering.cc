#include "methods/transport/tempering.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl::transport {
namespace {

constexpr double kKeptShare = 0.5;  // of the effective size, from one temperature to the next
constexpr size_t kStageComponents = 8;
/// Sweeps go on until the particles' correlation with their start is about exp(−this).
constexpr double kWantedMovement = 1.5;
constexpr size_t kMostSweeps = 40;
constexpr double kWantedAcceptance = 0.35;

/// Metropolis moves of all the particles at one temperature.
class Sweeper {
 public:
  Sweeper(const Target& target, const Density& source, const TemperingStage& stage,
          WeightedSample& particles)
      : target_(target),
        source_(source),
        stage_(stage),
        particles_(particles),
        log_fit_(stage.fit.log_density(particles.points)) {}

  /// Gives the share of the proposals that were accepted.
  double sweep(double step, Random& random) {
    const size_t count = particles_.size();
    const WeightedSample trials =
        weigh(target_, step < 1 ? nudged(step, random) : stage_.fit.draw(count, random), source_);
    const Vector log_fit = stage_.fit.log_density(trials.points);
    const Vector thresholds = log_each(random.uniforms(count));
    size_t accepted = 0;
    for (size_t c = 0; c < count; ++c) {
      const double gain = tempered(trials, c) - log_fit[c] - tempered(particles_, c) + log_fit_[c];
      if (!(gain > thresholds[c])) continue;
      ++accepted;
      for (size_t i = 0; i < trials.points.rows(); ++i)
        particles_.points(i, c) = trials.points(i, c);
      particles_.log_likelihood[c] = trials.log_likelihood[c];
      particles_.log_proposal[c] = trials.log_proposal[c];
      particles_.log_weights[c] = trials.log_weights[c];
      log_fit_[c] = log_fit[c];
    }
    return static_cast<double>(accepted) / count;
  }

 private:
  double tempered(const WeightedSample& particles, size_t c) const {
    return particles.log_proposal[c] + stage_.temperature * particles.log_weights[c];
  }

  /// A Crank-Nicolson step of each particle about a component drawn by its responsibility. A
  /// quarter of the steps are shorter, to free particles where the fit is poor.
  Matrix nudged(double step, Random& random) const {
    const std::vector<Component>& components = stage_.fit.components();
    Matrix points = particles_.points;
    const Matrix shares = components.size() > 1 ? stage_.fit.responsibilities(points) : Matrix();
    std::vector<Indices> members(components.size());
    for (size_t c = 0; c < points.cols(); ++c) {
      size_t k = 0;
      for (double u = random.uniform(); k + 1 < components.size() && (u -= shares(k, c)) > 0;) ++k;
      members[k].push_back(c);
    }
    for (size_t k = 0; k < components.size(); ++k) {
      const Vector& mean = components[k].mean;
      const Matrix noise =
          components[k].covariance.colour(random.normals(mean.size(), members[k].size()));
      for (size_t m = 0; m < members[k].size(); ++m) {
        const double size = step * std::min(1.0, 4 * random.uniform());
        const double keep = std::sqrt(1 - size * size);
        for (size_t i = 0; i < mean.size(); ++i) {
          double& x = points(i, members[k][m]);
          x = mean[i] + keep * (x - mean[i]) + size * noise(i, m);
        }
      }
    }
    return points;
  }

  const Target& target_;
  const Density& source_;
  const TemperingStage& stage_;
  WeightedSample& particles_;
  Vector log_fit_;
};

/// Moves about a fit that is too narrow never refill the tails, and the particles then fall behind
/// the temperature. The margin shrinks with the dimension, to keep the acceptance.
Mixture widened_fit(const Matrix& points, const Vector& weights, Random& random) {
  std::vector<Component> components =
      fit_mixture(points, weights, effective_size(weights), kStageComponents, random).components();
  for (Component& component : components) {
    component.covariance = component.covariance.scaled(1 + 0.3 / std::sqrt(points.rows()));
  }
  return Mixture(std::move(components));
}

/// Tries both kinds of sweep, then repeats whichever last moved the particles further. `step` is
/// tuned, and carries over to the next temperature.
Vector choose_sweeps(Sweeper sweeper, double& step, Random& random) {
  Vector steps;
  double afresh = kInfinity;
  double nearby = kInfinity;
  for (double moved = 0;
       (moved < kWantedMovement || steps.size() < 2) && steps.size() < kMostSweeps;) {
    steps.push_back(afresh >= nearby ? 1 : step);
    const double acceptance = sweeper.sweep(steps.back(), random);
    if (steps.back() == 1) {
      moved += afresh = acceptance;
    } else {
      moved += nearby = acceptance * (1 - std::sqrt(1 - step * step));
      step = std::clamp(step * std::exp(2 * (acceptance - kWantedAcceptance)), 1e-6, 0.95);
    }
  }
  return steps;
}

}  // namespace

DensityPtr defended(const TargetPtr& target, const std::vector<SourcePart>& parts) {
  constexpr double kPriorShare = 0.05, kTailShare = 0.15;
  std::vector<Component> components;
  for (const auto& [share, part] : parts) {
    for (const Component& component : part)
      components.push_back({share * component.weight, component.mean, component.covariance});
  }
  auto source = std::make_shared<DensityMixture>();
  source->add(kPriorShare, prior_as_density(target));
  source->add(1 - kPriorShare, std::make_shared<Mixture>(std::move(components), kTailShare));
  return source;
}

void require_proper_prior(const Target& target, std::string_view method) {
  if (target.traits().proper) return;
  throw InputError(fmt::format(
      "{} draws from the prior, and flat() cannot be drawn from; give every parameter a proper "
      "prior, or use --method auto or nuts",
      method));
}

TemperingPath explore_path(const Target& target, const Density& source, size_t particles,
                           Random random) {
  TemperingPath path{.particles = draw_weighted(target, source, particles, random)};
  double step = 0.7;
  for (double temperature = 0; temperature < 1;) {
    const Vector& log_weights = path.particles.log_weights;
    const size_t alive = particles - std::ranges::count(log_weights, -kInfinity);
    if (alive == 0) return {};
    const double rest = 1 - temperature;
    const double rise = power_keeping(log_weights, kKeptShare * alive, rest);
    temperature = rise == rest ? 1 : temperature + rise;

    const Vector weights = normalised_weights(rise * log_weights);
    TemperingStage stage{temperature, widened_fit(path.particles.points, weights, random)};
    path.particles = path.particles.select(resample(weights, particles, random));
    stage.steps = choose_sweeps(Sweeper(target, source, stage, path.particles), step, random);
    path.stages.push_back(std::move(stage));
  }
  return path;
}

std::vector<Component> warm_fit(const TemperingPath& path) {
  std::vector<Component> fit;
  for (const TemperingStage& stage : path.stages) {
    if (stage.temperature < 0.3) fit = stage.fit.components();
  }
  return fit;
}

Replicate follow_path(const Target& target, const Density& source,
                      const std::vector<TemperingStage>& stages, size_t particles, Random random) {
  Replicate replicate{.particles = draw_weighted(target, source, particles, random),
                      .log_evidence = 0};
  double temperature = 0;
  for (const TemperingStage& stage : stages) {
    const Vector log_weights = (stage.temperature - temperature) * replicate.particles.log_weights;
    temperature = stage.temperature;
    replicate.log_evidence += log_sum_exp(log_weights) - std::log(particles);
    replicate.weights = normalised_weights(log_weights);
    if (&stage == &stages.back() || replicate.log_evidence == -kInfinity) break;
    replicate.particles =
        replicate.particles.select(resample(replicate.weights, particles, random));
    Sweeper sweeper(target, source, stage, replicate.particles);
    for (const double step : stage.steps) sweeper.sweep(step, random);
  }
  return replicate;
}

size_t path_cost(const std::vector<TemperingStage>& stages) {
  size_t cost = 1;
  for (size_t i = 0; i + 1 < stages.size(); ++i) cost += stages[i].steps.size();
  return cost;
}

}  // namespace retrodict::impl::transport
