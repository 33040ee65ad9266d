#include "methods/mcmc/run_chains.h"

#include "core/linalg.h"
#include "methods/mcmc/bridge.h"
#include "methods/mcmc/bridge_proposal.h"
#include "methods/mcmc/pilot.h"
#include "methods/mcmc/verdict.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl::mcmc {
namespace {

/// A bridge that lacks this many times its draws is worth a dearer one.
constexpr double kFarShort = 10;
constexpr size_t kMostCharts = 32;
constexpr double kStatesPerEffectiveDraw = 6;  // the most that are kept
/// Sampling that promises to be this many times longer than the warm-up repays more warm-up.
constexpr double kSamplingPerWarmUp = 15;

size_t states_per_chain(double ess, size_t chains) {
  return std::max<size_t>(500, kStatesPerEffectiveDraw * ess / chains);
}

class ChainRun {
 public:
  ChainRun(ChainStart start, const ChainPlan& plan, Metric proposal_metric, const Context& context)
      : target_(*start.target),
        context_(context),
        start_(std::move(start)),
        chains_(start_.target, start_.modes, plan, states_per_chain(context.ess, plan.chains),
                context.random),
        proposal_metric_(proposal_metric),
        wants_evidence_(target_.traits().proper && (context.ranking || context.tolerance)) {
    inference_.route = plan.route;
  }

  Inference run() {
    try {
      warm_up();
      sample();
      if (wants_evidence_) measure_evidence();
    } catch (const Stopped& stop) {
      inference_.warnings.push_back(stopped_flag(stop));
      if (!sampled_ && chains_.state().history.transitions() / chains_.state().history.stride() >
                           draws_.size() / draws_.chains) {
        take_draws();
      }
    }
    return conclude();
  }

 private:
  /// Dense frames need more draws to settle as the dimension grows. The others do not.
  size_t window() const {
    constexpr size_t kLowRankWindow = 20;
    const ChainPlan& plan = chains_.plan();
    const size_t least =
        plan.metric == Metric::dense ? 2 * target_.dimension() / 5 : kLowRankWindow;
    return std::max(10 * plan.pace, least) * 8 / std::min<size_t>(plan.chains, 8);
  }

  void warm_up() {
    context_.budget.report("warming up", 0);
    chains_.start(start_.modes, start_.points);
    for (const size_t length : {window(), 2 * window(), 4 * window()}) {
      chains_.tune(length);
      chains_.adapt_frames();
      warm_up_ += length;
    }
    settle_step();
  }

  void settle_step() {
    const size_t length = std::max(3 * window(), warm_up_ / 8);
    chains_.tune(length);
    if (wants_evidence_) proposal_ = first_proposal(chains_);
    chains_.forget();
    warm_up_ += length;
  }

  /// Spends the draws so far on better frames, and begins the sample again.
  void warm_up_further() {
    warm_up_ += chains_.state().history.transitions();
    chains_.adapt_frames();
    settle_step();
  }

  void sample() {
    const ChainPlan& plan = chains_.plan();
    const size_t first_round = plan.pace * std::max<size_t>(100, 2 * context_.ess / plan.chains);
    for (size_t more = first_round, round = 0;; ++round) {
      const size_t spent = context_.budget.spent();
      chains_.advance(more);
      const double cost = static_cast<double>(context_.budget.spent() - spent) / more;
      take_draws();
      const double length = chains_.state().history.transitions();
      const double needed = length * mixing_.shortfall;
      context_.budget.report("sampling", (wants_evidence_ ? 0.5 : 1) / mixing_.shortfall);

      if (too_divergent(counts_) && chains_.shorten_steps()) {
        warm_up_further();
        more = first_round;
      } else if (mixing_.shortfall <= 1) {
        break;
      } else if (round >= 3 && (needed - length) * cost > 2.0 * context_.budget.remaining()) {
        inference_.warnings.push_back(mixing_warning(mixing_, context_.ess));
        break;
      } else if (needed > kSamplingPerWarmUp * warm_up_ && needed > 4 * length) {
        warm_up_further();
        more = 2 * length;
      } else {
        more = std::clamp(1.1 * needed - length, 0.2 * length, 2 * length);
      }
    }
    sampled_ = true;
  }

  void take_draws() {
    draws_ = {};  // the old ones go first, since they may be large
    inference_.sample = {};
    draws_ = chains_.draws();
    counts_ = chains_.state().counts;
    inference_.sample = {.parameters = target_.to_parameters(draws_.points).points,
                         .log_likelihood = draws_.log_likelihood,
                         .kind = Sample::Kind::chains,
                         .groups = draws_.chains};
    mixing_ =
        judge_mixing(inference_.sample.parameters, draws_, target_.traits().names, context_.ess);
  }

  // The proposal comes from the warm-up, so the draws in hand can be bridged to it. Where that is
  // far from enough, those draws buy a better proposal and the bridge is built from new ones.
  void measure_evidence() {
    const double tolerance = context_.tolerance.value_or(kDefaultTolerance);
    const auto shortfall = [&] {
      const auto& evidence = inference_.log_evidence;
      return evidence ? std::pow(evidence->error / tolerance, 2) : 1e6;
    };
    Bridge bridge(target_, proposal_, context_.random.child("bridge"));
    bridge.add(draws_);
    take_evidence(bridge);
    inference_.route += " with bridge sampling";
    if (inference_.flagged()) return;
    const auto integral = shortfall() > kFarShort ? affordable_integral() : nullptr;
    if (integral) {
      bridge = integrating_bridge(target_, integral, draws_, mixing_.bulk_ess,
                                  context_.random.child("integral"));
      take_evidence(bridge);
    } else {
      propose_more(bridge, tolerance);
    }

    double wanted = bridge.posterior_draws() * shortfall();
    if (!integral && shortfall() > 3) {
      bridge = Bridge(target_,
                      improved_proposal(chains_, draws_, mixing_.bulk_ess, proposal_metric_,
                                        context_.random.child("fit")),
                      context_.random.child("second bridge"));
      wanted = draws_.size();
    }
    while (shortfall() > 1) {
      const size_t spent = context_.budget.spent();
      const size_t held = bridge.posterior_draws();
      extend(bridge, std::clamp(1.1 * wanted - held, 0.2 * held, 2.0 * held + draws_.size()));
      const size_t added = bridge.posterior_draws() - held;
      const double cost = static_cast<double>(context_.budget.spent() - spent) / added;
      take_evidence(bridge);
      if (!integral) propose_more(bridge, tolerance);
      context_.budget.report("bridge sampling", 0.5 + 0.5 / shortfall());
      wanted = bridge.posterior_draws() * shortfall();
      const bool too_costly = (wanted - held - added) * cost > 1.5 * context_.budget.remaining();
      if (held > 0 && shortfall() > 1 &&
          (too_costly || mass_behind_divergences(counts_, false) > tolerance)) {
        inference_.warnings.push_back(out_of_reach_flag(
            inference_.log_evidence.value_or(Estimate()).error, mixing_.bulk_ess));
        break;
      }
    }
  }

  /// Only in many dimensions, where no mixture could do its work.
  std::shared_ptr<const LinearIntegral> affordable_integral() const {
    constexpr size_t kValuesPerDraw = 3;  // half of the draws, each with two proposed, all paired
    if (target_.dimension() <= kMostMixtureDimension) return nullptr;
    auto integral = LinearIntegral::of(target_, draws_);
    const bool serves =
        integral && target_.dimension() < integral->cost() + 2 * kMostMixtureDimension &&
        kValuesPerDraw * draws_.size() * integral->cost() < context_.budget.remaining();
    return serves ? integral : nullptr;
  }

  /// Where the two sides overlap little, the proposal's draws are worth almost as much as the
  /// chains', and each saves a trajectory. They go on while they help, up to the chains' own cost.
  void propose_more(Bridge& bridge, double tolerance) {
    constexpr double kLeastGain = 0.95;  // of the error, from doubling them
    if (target_.dimension() <= kMostMixtureDimension) return;
    const double most = 1.0 * bridge.posterior_draws() * chains_.state().history.stride() *
                        counts_.steps / counts_.transitions;
    const auto& evidence = inference_.log_evidence;
    for (double before = kInfinity; evidence && evidence->error > tolerance &&
                                    evidence->error < kLeastGain * before &&
                                    2.0 * bridge.proposed_draws() < 1.1 * most;) {
      before = evidence->error;
      bridge.add_proposed(bridge.proposed_draws());
      take_evidence(bridge);
    }
  }

  void take_evidence(const Bridge& bridge) {
    auto& evidence = inference_.log_evidence = bridge.log_evidence();
    const bool shortened = chains_.state().step.acceptance() > chains_.plan().step.acceptance();
    if (evidence)
      evidence->error = std::hypot(evidence->error, mass_behind_divergences(counts_, shortened));
  }

  void extend(Bridge& bridge, size_t draws) {
    const ChainRecord& history = chains_.state().history;
    const size_t transitions = (draws / chains_.plan().chains + 1) * history.stride();
    for (size_t done = 0; done < transitions; done += history.transitions()) {
      chains_.forget();
      chains_.advance(std::min(transitions - done, history.most_transitions()));
      counts_ += chains_.state().counts;
      bridge.add(chains_.draws());
    }
  }

  Inference conclude() {
    if (draws_.size() == 0) return std::move(inference_);
    for (const auto& warning :
         {divergence_warning(counts_), neglected_mode_warning(start_.modes, draws_)}) {
      if (warning) inference_.warnings.push_back(*warning);
    }
    inference_.ess = mixing_.bulk_ess;
    inference_.diagnostics = {{"rhat", mixing_.rhat},
                              {"tail_ess", mixing_.tail_ess},
                              {"modes", start_.modes.size()},
                              {"warm_up", warm_up_},
                              {"step_size", chains_.state().step.value()},
                              {"acceptance", counts_.acceptance / counts_.transitions}};
    if (counts_.steps > counts_.transitions) {
      append(inference_.diagnostics,
             {{"leapfrog_steps", static_cast<double>(counts_.steps) / counts_.transitions},
              {"divergences", counts_.divergences},
              {"deepest_trees", counts_.deepest_trees}});
    }
    return std::move(inference_);
  }

  const Target& target_;
  const Context& context_;
  ChainStart start_;
  ChainSet chains_;
  Metric proposal_metric_;
  bool wants_evidence_;
  bool sampled_ = false;
  size_t warm_up_ = 0;                       ///< transitions of each chain
  std::shared_ptr<const Density> proposal_;  ///< for the bridge, from the warm-up
  ChainDraws draws_;
  ChainCounts counts_;
  Mixing mixing_;
  Inference inference_;
};

}  // namespace

Inference run_chains(const Search& search, const ChainPlan& plan, const Context& context) {
  const Metric proposal_metric = search.is_low_rank() ? Metric::low_rank : Metric::dense;
  if (search.in_funnel) {
    Inference inference =
        ChainRun(start_from_pilot(search.target, plan, context), plan, proposal_metric, context)
            .run();
    inference.unsearched = unseen_share(1, plan.chains);
    return inference;
  }
  HeavyModes modes = heavy_modes(search, kMostCharts);
  Inference inference{.route = plan.route};
  if (!modes.components.empty()) {
    inference =
        ChainRun({search.target, std::move(modes.components)}, plan, proposal_metric, context)
            .run();
  }
  append(inference.warnings, modes.warnings);
  inference.unsearched = search.unsearched;
  return inference;
}

}  // namespace retrodict::impl::mcmc
