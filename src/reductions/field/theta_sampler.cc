#include "reductions/field/theta_sampler.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {

using namespace field_policy;

namespace {

DensityPtr widened(std::vector<Component> modes, double factor) {
  for (Component& mode : modes) mode.covariance = mode.covariance.scaled(factor);
  return std::make_shared<Mixture>(std::move(modes), kThetaTailShare);
}

}  // namespace

ThetaSampler::ThetaSampler(const FieldModel& model, const FieldLaplace& laplace, bool anneals,
                           double at_mode, const Random& random)
    : model_(model),
      laplace_(laplace),
      anneals_(anneals),
      laplace_error_(std::abs(at_mode - laplace.fit.log_evidence)),
      random_(random),
      fit_(laplace.modes) {
  refit();
  const Matrix mode = Matrix::repeat(laplace.modes[0].mean);
  log_scale_ = at_mode + laplace.target->log_prior(mode)[0] - proposal_.log_density(mode)[0];
}

void ThetaSampler::refit() {
  constexpr double kLeastEss = 6;
  constexpr size_t kIterations = 2;
  if (std::ranges::count_if(log_weights_, [](double one) { return one > -kInfinity; }) > kLeastEss)
    fit_ = refine_mixture(fit_, points_, flattened_weights(log_weights_, kLeastEss), kIterations);
  proposal_ = {};
  proposal_.add(1 - kThetaWideShare - kThetaPriorShare, widened(fit_.components(), kThetaWidening))
      .add(kThetaWideShare, widened(fit_.components(), kThetaFarWidening))
      .add(kThetaPriorShare, prior_as_density(laplace_.target));
}

void ThetaSampler::adapt() {
  for (size_t round = 0; round < kMostThetaRounds; ++round) {
    const Vector log_weights = draw(kThetaRound, nullptr).log_weights;
    log_scale_ = std::max(log_scale_, log_sum_exp(log_weights) - std::log(kThetaRound));
    if (effective_size(normalised_weights(log_weights)) > kFitThetaShare * kThetaRound) return;
  }
}

AnnealingSchedule ThetaSampler::plan(Reference& reference, double laplace, double log_factor) {
  const double floor = log_scale_ - log_factor - kNegligibleTheta;
  if (!anneals_ || laplace + kMostLaplaceGrowth * (laplace_error_ + kNegligibleTheta) < floor)
    return {};
  const Matrix offsets = reference.draw(kThetaPilotParticles, next_random());
  if (robust_variance(reference.at(offsets, false).log_ratios) < kWantedVariance / 2) return {};
  if (model_.likelihood.has_gradient()) reference.refine(next_random(), true);
  const std::optional<AnnealingPlan> planned = plan_annealing(
      reference, kThetaPilotParticles, kThetaPilotParticles * kMostThetaPilotSteps, next_random());
  if (!planned) {
    has_gaps_ = has_gaps_ || laplace + laplace_error_ > floor;
    return {};
  }
  return planned->log_evidence < floor ? AnnealingSchedule{} : planned->schedule;
}

double ThetaSampler::log_evidence(const Vector& theta, double log_factor,
                                  FieldCollector* collector) {
  constexpr double kRoughTolerance = 0.01;
  const FieldFit fit =
      fit_field(model_, theta, {.tolerance = kRoughTolerance, .guide = &laplace_.fit});
  if (fit.stopped) throw *fit.stopped;
  if (!fit.conditional) return -kInfinity;
  Reference reference(model_, fit);
  const AnnealingSchedule schedule = plan(reference, fit.log_evidence, log_factor);
  const Annealed annealed = anneal(reference, schedule, kParticlesPerTheta, next_random());
  if (collector != nullptr) {
    const Particles& particles = annealed.swarm.particles();
    collector->add(
        theta, reference.fields(particles.offsets), particles.values,
        exp_each(annealed.log_weights + Vector(kParticlesPerTheta, log_factor - log_scale_)));
  }
  return log_sum_exp(annealed.log_weights) - std::log(kParticlesPerTheta);
}

WeightedSample ThetaSampler::draw(size_t count, FieldCollector* collector) {
  Random random = next_random();
  const Matrix points = proposal_.draw(count, random);
  WeightedSample sample{laplace_.target->to_parameters(points).points, Vector(count, -kInfinity),
                        proposal_.log_density(points)};
  sample.log_weights = laplace_.target->log_prior(points) - sample.log_proposal;
  for (size_t k = 0; k < count; ++k) {
    if (!std::isfinite(sample.log_weights[k])) continue;
    sample.log_weights[k] += sample.log_likelihood[k] =
        log_evidence(sample.points.column(k), sample.log_weights[k], collector);
  }
  points_.append_columns(points);
  append(log_weights_, sample.log_weights);
  if (log_weights_.size() % kThetaRound < count) refit();
  return sample;
}

}  // namespace retrodict::impl
