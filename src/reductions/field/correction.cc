#include "reductions/field/correction.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/estimator.h"
#include "reductions/field/determinant.h"
#include "reductions/field/particle_chains.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {
namespace {

using namespace field_policy;

constexpr double kLeastUsableEss = 30;

Mixture theta_proposal(std::vector<Component> modes) {
  for (Component& mode : modes) mode.covariance = mode.covariance.scaled(kThetaWidening);
  return modes.empty() ? Mixture() : Mixture(std::move(modes), kThetaTailShare);
}

class Correction {
 public:
  Correction(const FieldModel& model, const FieldLaplace& laplace, bool anneals, size_t most_runs,
             const Context& context)
      : model_(model),
        laplace_(laplace),
        context_(context),
        anneals_(anneals),
        rule_(context, !laplace.target || laplace.target->traits().proper),
        last_run_(context.budget.spent() + most_runs),
        reference_(model, laplace.fit),
        proposal_(theta_proposal(laplace.modes)) {}

  bool run(Inference& inference) {
    try {
      if (!plan(inference)) {
        inference.warnings.push_back(
            flag("field-unverified", {}, anneals_ || trial_.empty() ? "" : "poor fit"));
        return false;
      }
      measure(inference);
      if (chains_ && chains_->moves_cheaply()) move_particles_on();
    } catch (const Stopped& stop) {
      inference.warnings.push_back(stopped_flag(stop));
    }
    if (!estimator_ || estimator_->ess(0) < kLeastUsableEss) {
      inference.warnings.push_back(flag("field-unverified"));
      return false;
    }
    report(inference);
    return true;
  }

 private:
  double runs_left() const { return static_cast<double>(last_run_) - context_.budget.spent(); }
  Random next_random() { return context_.random.child("correction").child(streams_++); }

  void decide(Inference& inference, Decision decision) const {
    context_.budget.announce(decision.line(model_.whole->spec.name));
    inference.decisions.push_back(std::move(decision));
  }

  /// False if the budget would give too few draws.
  bool plan(Inference& inference) {
    if (runs_left() < kLeastCorrectingRuns) return false;
    refines_ = anneals_ && model_.likelihood.has_gradient();
    if (refines_) reference_.refine(next_random());
    const auto planned =
        anneals_ ? plan_annealing(reference_, runs_left() / 4, next_random()) : AnnealingSchedule{};
    if (!planned) return false;
    schedule_ = *planned;
    if (!laplace_.target) reference_.whiten(schedule_.steps() * 2 * kLeastWeighingEss);
    for (size_t trial = 1;; ++trial) {
      if (2 * kLeastUsableEss * schedule_.steps() > runs_left()) return false;
      trial_.clear();
      Vector log_weights;
      while (log_weights.size() < kTrialParticles) {
        const size_t count = std::min(piece(), kTrialParticles - log_weights.size());
        append(
            log_weights,
            trial_.emplace_back(anneal(reference_, schedule_, count, next_random())).log_weights);
      }
      const double variance = robust_variance(log_weights);
      decide(inference, {"annealing", fmt::format("{} steps", schedule_.steps()),
                         fmt::format("the log weights have variance {:.2g}", variance)});
      const double steps = std::ceil(schedule_.steps() * variance / kWantedVariance);
      if (!anneals_ && variance <= kMostPlainVariance) break;
      if (variance > kMostVariance && (steps > kMostSteps || !anneals_)) return false;
      if (trial == kMostTrials || (variance <= kMostVariance && variance > kWantedVariance / 3))
        break;
      if (steps == schedule_.steps() || steps == 0) break;
      schedule_ = schedule_.with_steps(static_cast<size_t>(steps));
    }
    if (const auto rival = look_for_rival_mode(model_, laplace_.fit, next_random()))
      inference.warnings.push_back(*rival);
    return true;
  }

  size_t piece() const { return fields_at_once(model_.size()); }

  Vector weights_for(const Annealed& annealed, double log_factor) const {
    return exp_each(annealed.log_weights +
                    Vector(annealed.log_weights.size(), log_factor - log_scale_));
  }

  void add_particles(Annealed annealed) {
    const size_t count = annealed.log_weights.size();
    estimator_->add({{Matrix(0, count), Vector(count), Vector(count), annealed.log_weights}});
    const Vector weights = weights_for(annealed, 0);
    chains_->add(std::move(annealed.swarm), weights);
  }

  /// Once the evidence is measured, until the posterior has its effective size.
  void move_particles_on() {
    while (ess() < context_.ess) {
      context_.budget.report("moving on", ess() / context_.ess);
      if (chains_->runs_to_move_on() > runs_left()) throw Stopped(Stopped::Reason::evaluations);
      chains_->move_on();
    }
  }

  double ess() const { return chains_ ? chains_->ess() : estimator_->ess(0); }

  /// Each θ has a fit and a few particles of its own, and counts as one draw.
  void add_thetas(size_t count) {
    Random random = next_random();
    const Matrix points = proposal_.draw(count, random);
    const Vector log_proposal = proposal_.log_density(points);
    Vector log_weights = laplace_.target->log_prior(points) - log_proposal;
    const Matrix thetas = laplace_.target->to_parameters(points).points;
    Vector log_evidences(count, -kInfinity);
    for (size_t k = 0; k < count; ++k) {
      if (!std::isfinite(log_weights[k])) continue;
      const FieldFit fit =
          fit_field(model_, thetas.column(k), {.tolerance = 0.01, .guide = &laplace_.fit});
      if (fit.stopped) throw *fit.stopped;
      if (!fit.conditional) continue;
      Reference reference(model_, fit);
      if (refines_ && schedule_.steps() > 1) reference.refine(next_random(), true);
      const Annealed annealed = anneal(reference, schedule_, kParticlesPerTheta, next_random());
      const Particles& particles = annealed.swarm.particles();
      collector_->add(fit.theta, reference.fields(particles.offsets), particles.values,
                      weights_for(annealed, log_weights[k]));
      log_evidences[k] = log_sum_exp(annealed.log_weights) - std::log(kParticlesPerTheta);
    }
    estimator_->add({{thetas, log_evidences, log_proposal, log_weights + log_evidences}});
  }

  void measure(Inference& inference) {
    estimator_.emplace(1, kInfinity);
    collector_.emplace(model_);
    log_scale_ = largest(trial_[0].log_weights);
    if (!laplace_.target) {
      chains_.emplace(reference_, schedule_, *collector_);
      rule_.ess =
          chains_->moves_cheaply() ? kLeastWeighingEss : std::max(kLeastWeighingEss, context_.ess);
      for (Annealed& annealed : trial_) add_particles(std::move(annealed));
    }
    trial_.clear();
    for (size_t each = 0;;) {
      const double done = estimator_->weighted_count(0);
      const double shortfall = estimator_->shortfall(0, rule_);
      const bool heavy = shortfall <= 1 && estimator_->has_heavy_tail(0, rule_);
      if (shortfall <= 1 && !heavy) return;
      if (heavy && shortfall * kMostOverrun < 1) {
        inference.warnings.push_back(
            flag("heavy-weights", {{"pareto_k", estimator_->pareto_k(0)}}));
        return;
      }
      context_.budget.report("annealing", 1 / shortfall);
      // Half of what seems to be lacking, since that is itself uncertain.
      const double wanted = std::fmax(heavy ? done / 4 : done * (shortfall - 1) / 2, 16.0);
      const double affordable = runs_left() / std::max(each, schedule_.steps());
      if (affordable < 2) throw Stopped(Stopped::Reason::evaluations);
      const auto count = static_cast<size_t>(
          std::min<double>({wanted, affordable, laplace_.target ? 4.0 : piece()}));
      const size_t before = context_.budget.spent();
      if (laplace_.target) {
        add_thetas(count);
      } else {
        add_particles(anneal(reference_, schedule_, count, next_random()));
      }
      each = (context_.budget.spent() - before) / count;
    }
  }

  void report(Inference& inference) const {
    const WeightedSample draws = estimator_->draws(0);
    const double ess = std::max(this->ess(), 1.0);
    inference.route = "field annealing";
    if (std::isfinite(rule_.tolerance)) inference.log_evidence = estimator_->log_evidence(0);
    refine_determinant(reference_.gaussian(), context_, inference);
    inference.ess = ess;
    inference.sample = {draws.points, normalised_weights(draws.log_weights)};
    inference.diagnostics = {{"laplace_log_evidence", laplace_.log_evidence},
                             {"annealing_steps", schedule_.steps()},
                             {"particles", collector_->count()},
                             {"pareto_k", estimator_->pareto_k(0)}};
    if (inference.flagged() && estimator_->has_heavy_tail(0, rule_) &&
        std::ranges::count(inference.warnings, "heavy-weights", &Diagnostic::code) == 0)
      inference.warnings.push_back(flag("heavy-weights", {{"pareto_k", estimator_->pareto_k(0)}}));
    if (const auto& [runs, failed, cause] = reference_.tally; failed > 0) {
      const Diagnostic::Facts facts{{"count", 1.0 * failed}, {"example", cause}};
      inference.warnings.push_back(failed > kMostFailedShare * runs
                                       ? flag("failures-near-posterior", facts)
                                       : note("model-failures", facts));
    }
    inference.integrated =
        collector_->finish({.draws = static_cast<size_t>(std::clamp(context_.ess, 1000.0, 1e6)),
                            .ess = ess,
                            .root = &laplace_.fit.conditional->root},
                           context_.random.child("finish"));
  }

  const FieldModel& model_;
  const FieldLaplace& laplace_;
  const Context& context_;
  bool anneals_;
  StoppingRule rule_;
  size_t last_run_, streams_ = 0;
  Reference reference_;
  Mixture proposal_;
  AnnealingSchedule schedule_;
  std::vector<Annealed> trial_;  ///< the last, which count if there is no θ
  double log_scale_ = 0;         ///< of the weights that are collected
  bool refines_ = false;
  std::optional<EvidenceEstimator> estimator_;
  std::optional<FieldCollector> collector_;
  std::optional<ParticleChains> chains_;  ///< unless there is a θ
};

}  // namespace

bool correct_laplace(const FieldModel& model, const FieldLaplace& laplace, bool anneals,
                     size_t most_runs, const Context& context, Inference& inference) {
  return Correction(model, laplace, anneals, most_runs, context).run(inference);
}

}  // namespace retrodict::impl
