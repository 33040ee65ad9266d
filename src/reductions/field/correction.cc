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
#include "reductions/field/theta_sampler.h"

namespace retrodict::impl {
namespace {

using namespace field_policy;

constexpr double kLeastUsableEss = 30;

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
        reference_(model, laplace.fit) {}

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
    if (thetas_ && thetas_->has_gaps())
      inference.warnings.push_back(flag("field-unverified", {}, "other parameters"));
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
    if (anneals_) {
      if (model_.likelihood.has_gradient()) reference_.refine(next_random());
      const auto planned =
          plan_annealing(reference_, kPilotParticles, runs_left() / 4, next_random());
      if (!planned) return false;
      schedule_ = planned->schedule;
    }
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

  void add_particles(Annealed annealed) {
    const size_t count = annealed.log_weights.size();
    estimator_->add({{Matrix(0, count), Vector(count), Vector(count), annealed.log_weights}});
    const Vector weights = exp_each(annealed.log_weights - Vector(count, log_scale_));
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

  void measure(Inference& inference) {
    estimator_.emplace(1, kInfinity);
    collector_.emplace(model_);
    log_scale_ = largest(trial_[0].log_weights);
    if (!laplace_.target) {
      chains_.emplace(reference_, schedule_, *collector_);
      rule_.ess =
          chains_->moves_cheaply() ? kLeastWeighingEss : std::max(kLeastWeighingEss, context_.ess);
      for (Annealed& annealed : trial_) add_particles(std::move(annealed));
    } else {
      const Vector& at_mode = trial_[0].log_weights;
      thetas_.emplace(model_, laplace_, anneals_, log_sum_exp(at_mode) - std::log(at_mode.size()),
                      next_random());
      thetas_->adapt();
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
        estimator_->add({thetas_->draw(count, &*collector_)});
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
  AnnealingSchedule schedule_;
  std::vector<Annealed> trial_;  ///< the last, which count if there is no θ
  double log_scale_ = 0;         ///< of the weights that are collected
  std::optional<ThetaSampler> thetas_;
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
