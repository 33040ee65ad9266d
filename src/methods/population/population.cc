#include "methods/population/population.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "contract/coarse.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_flow.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"
#include "importance/weighted_sample.h"
#include "methods/mcmc/bridge.h"
#include "methods/mcmc/verdict.h"
#include "methods/population/log_target.h"
#include "methods/population/walkers.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace population {
namespace {

constexpr size_t kWalkers = 256;
constexpr size_t kMostComponents = 16;
/// A guide may be overfitted, since it only proposes: it is allowed this many times the detail.
constexpr double kFitAllowance = 2;

// Tempering
constexpr double kKeptShare = 0.5;  // of the effective size, from one temperature to the next
constexpr double kWantedMovement = 0.7;
constexpr size_t kLeastSweeps = 4, kMostSweeps = 24;

// The search's modes
constexpr size_t kMostModes = 16, kSettlingPasses = 3;
constexpr double kEvening = 0.25;  // a power of their Laplace masses, which can be far out

// Adapting
constexpr size_t kSnapshots = 32;  // of the walkers, evenly spaced through an epoch
constexpr double kEpochGrowth = 1.4;
constexpr size_t kLongestStride = 128;  // sweeps between snapshots
/// For each walker, in one epoch. Walkers that each keep to a place of their own show up to 2.
constexpr double kSettledEss = 4;

// Measuring
constexpr double kLeastEss = 8;  // for each walker, in all
constexpr size_t kLeastEpochs = 4, kMostEpochs = 32;
constexpr double kBridgeTailShare = 0.05;

/// As chains, one after another.
mcmc::ChainDraws as_chains(const std::vector<States>& history) {
  Indices order;
  for (size_t walker = 0; walker < kWalkers; ++walker) {
    for (size_t t = 0; t < history.size(); ++t) order.push_back(t * kWalkers + walker);
  }
  States all = States::joined(history).select(order);
  return {kWalkers, std::move(all.points), all.log_likelihood, all.log_likelihood + all.log_prior};
}

/// The mean of the epochs' estimates. Each has its own guide, so their scatter shows what their own
/// errors cannot: walkers that are slow to enter or leave some part of the posterior.
Estimate pooled(const std::vector<Estimate>& estimates) {
  const double count = estimates.size();
  double mean = 0, own = 0, scatter = 0;
  for (const Estimate& one : estimates) mean += one.value / count;
  for (const Estimate& one : estimates) {
    own += one.error * one.error / count;
    scatter += (one.value - mean) * (one.value - mean) / std::max(count - 1, 1.0);
  }
  // A part that holds the share of a walker or so may have had none all along.
  constexpr double kUnvisited = 1.5 / kWalkers;
  return {mean, std::sqrt((own + scatter) / count + kUnvisited * kUnvisited)};
}

class PopulationRun {
 public:
  PopulationRun(const Search& search, const Context& context)
      : search_(search),
        context_(context),
        target_(search.target),
        coarse_(coarse_form(*search.target)),
        random_(context.random.child("population")),
        walkers_(coarse_,
                 States::at(coarse_,
                            coarse_.from_normal(random_.normals(coarse_.dimension(), kWalkers))),
                 random_.child("walkers")) {}

  Inference run() {
    HeavyModes heavy = heavy_modes(search_, kMostModes);
    inference_.warnings = std::move(heavy.warnings);
    inference_.unsearched = search_.unsearched;
    try {
      temper();
      take_in(std::move(heavy.components));
      if (adapt()) measure();
    } catch (const Stopped& stop) {
      inference_.warnings.push_back(stopped_flag(stop));
    }
    return std::move(inference_);
  }

 private:
  Mixture fit_to(const Matrix& points, const Vector& weights, double ess) {
    return fit_mixture(points, weights, kFitAllowance * ess, kMostComponents, random_);
  }

  /// From the prior, which finds whatever is broad. Each temperature resamples all the states of
  /// the one before (Dau and Chopin 2022).
  void temper() {
    std::vector<States> history{walkers_.states};
    for (double power = 0; power < 1;) {
      context_.budget.report("tempering", 0);
      const States all = States::joined(history);
      const size_t alive = all.size() - std::ranges::count(all.log_likelihood, -kInfinity);
      if (alive == 0) return;
      const double rise = power_keeping(all.log_likelihood, kKeptShare * alive, 1 - power);
      power = rise == 1 - power ? 1 : power + rise;
      const Vector weights = normalised_weights(rise * all.log_likelihood);
      walkers_.states = all.select(resample(weights, kWalkers, random_));
      guide_ = {fit_to(all.points, weights, kKeptShare * kWalkers * (1 + movement_)),
                all.points.columns(resample(weights, all.size(), random_))};
      history.clear();
      for (movement_ = 0; history.size() < kLeastSweeps ||
                          (movement_ < kWantedMovement && history.size() < kMostSweeps);) {
        movement_ += walkers_.sweep(guide_, power);
        history.push_back(walkers_.states);
      }
      walkers_.retune();
    }
  }

  /// Tempering loses a narrow mode, however heavy. So half of the walkers start again at the
  /// search's modes, and spread about them before any may jump. Later jumps weigh the two halves.
  void take_in(std::vector<Component> modes) {
    if (modes.empty()) return;
    Vector shares;
    for (Component& mode : modes) {
      mode = target_.carried(mode);
      shares.push_back(mode.weight = std::pow(mode.weight, kEvening));
    }
    std::vector<Vector> starts;
    for (const size_t k : resample((1 / sum(shares)) * shares, kWalkers / 2, random_))
      starts.push_back(modes[k].mean);
    Walkers settlers(coarse_, States::at(coarse_, Matrix::from_columns(starts)),
                     random_.child("modes"));
    Guide guide{.fit = Mixture(std::move(modes)), .jumps = false};
    guide.archive = guide.fit.draw(kWalkers, random_);
    for (size_t pass = 0; pass < kSettlingPasses; ++pass) {
      std::vector<States> history;
      for (; history.size() < kMostSweeps; history.push_back(settlers.states))
        settlers.sweep(guide, 1);
      guide.archive = States::joined(history).points;
      guide.fit = refine_mixture(guide.fit, guide.archive, {}, 3);
      settlers.retune();
    }
    Indices kept;
    for (size_t c = 0; c < kWalkers; c += 2) kept.push_back(c);
    const bool tempered = !guide_.archive.empty();
    walkers_.states = States::joined(
        {tempered ? walkers_.states.select(kept) : settlers.states, settlers.states});
    std::vector<Component> components = guide.fit.components();
    append(components, guide_.fit.components());
    guide_.fit = Mixture(std::move(components));
    guide_.archive.append_columns(guide.archive);
  }

  std::vector<States> walk_epoch() {
    std::vector<States> history;
    for (movement_ = 0; history.size() < kSnapshots; history.push_back(walkers_.states)) {
      for (size_t s = 0; s < stride_; ++s) movement_ += walkers_.sweep(guide_, 1);
    }
    walkers_.retune();
    return history;
  }

  /// A flow straightens thin valleys, and a mixture then takes the edges and the separate parts.
  void refit(const mcmc::ChainDraws& draws) {
    Flow flow = fit_flow(draws.points, {}, draws.log_posterior, {}, Random(random_.bits()));
    const double worth = std::min<double>(kWalkers * (1 + movement_), draws.size());
    guide_ = {fit_to(flow.to_base(draws.points), {}, worth), draws.points, true, std::move(flow)};
  }

  /// Makes the draws the answer so far.
  mcmc::Mixing keep(const mcmc::ChainDraws& draws) {
    mcmc::Mixing mixing =
        mcmc::judge_mixing(draws.points, draws, target_.traits().names, least_ess());
    inference_.sample = {target_.to_parameters(draws.points).points,
                         {},
                         draws.log_likelihood,
                         Sample::Kind::replicates,
                         kWalkers};
    inference_.ess = mixing.bulk_ess;
    return mixing;
  }

  void log_epoch(const std::string& stage, const mcmc::Mixing& mixing) const {
    context_.budget.announce(fmt::format(
        "walkers: {} (ESS {:.0f} and mean log-likelihood {:.1f}, after {} model runs)", stage,
        mixing.bulk_ess, sum(walkers_.states.log_likelihood) / kWalkers, context_.budget.spent()));
  }

  double least_ess() const { return std::max(context_.ess, kLeastEss * kWalkers); }

  /// Refits the guide in ever longer epochs, until the walkers forget their starts within one.
  bool adapt() {
    if (guide_.archive.empty()) {
      inference_.warnings.push_back(flag("no-particles"));
      return false;
    }
    for (;; stride_ = std::ceil(kEpochGrowth * stride_)) {
      context_.budget.report("adapting", 0.3);
      const mcmc::ChainDraws draws = as_chains(walk_epoch());
      const mcmc::Mixing mixing = keep(draws);
      refit(draws);
      log_epoch("adapting", mixing);
      if (mixing.bulk_ess > kSettledEss * kWalkers) return true;
      if (stride_ < kLongestStride) continue;
      inference_.warnings.push_back(mcmc::mixing_warning(mixing, least_ess()));
      return false;
    }
  }

  /// Only the later states of an epoch go into its bridge, since the first were among those that
  /// its guide was fitted to.
  std::optional<Estimate> bridge(const std::vector<States>& epoch, size_t index) const {
    std::vector<States> later;
    for (size_t t = kSnapshots / 2 - 1; t < kSnapshots; t += 4) later.push_back(epoch[t]);
    mcmc::Bridge bridge(target_, guide_.density(kBridgeTailShare),
                        random_.child("bridge").child(index));
    bridge.add(as_chains(later));
    return bridge.log_evidence();
  }

  void measure() {
    const double tolerance = context_.tolerance.value_or(kDefaultTolerance);
    walkers_.move_to(target_);
    std::vector<States> history;
    std::vector<Estimate> estimates;
    for (size_t count = 1;; ++count) {
      context_.budget.report("measuring", 0.6);
      const std::vector<States> epoch = walk_epoch();
      append(history, epoch);
      const mcmc::Mixing mixing = keep(as_chains(history));
      if (const std::optional<Estimate> found = bridge(epoch, count)) estimates.push_back(*found);
      log_epoch(estimates.empty() ? "measuring"
                                  : fmt::format("log evidence {:.2f}", estimates.back().value),
                mixing);
      const bool has_mixed = mixing.bulk_ess >= least_ess();
      if (estimates.size() >= kLeastEpochs && has_mixed)
        inference_.log_evidence = pooled(estimates);
      const double error = inference_.log_evidence ? inference_.log_evidence->error : kInfinity;
      if (has_mixed && error <= tolerance) return;
      if (count == kMostEpochs) {
        return inference_.warnings.push_back(has_mixed ? out_of_reach_flag(error, mixing.bulk_ess)
                                                       : mcmc::mixing_warning(mixing, least_ess()));
      }
      refit(as_chains(epoch));
    }
  }

  const Search& search_;
  const Context& context_;
  LogTarget target_, coarse_;
  Random random_;
  Walkers walkers_;
  Guide guide_;
  double movement_ = 0;  ///< of the latest sweeps: about 1 between independent states
  size_t stride_ = 1;
  Inference inference_{.route = "population + bridge"};
};

}  // namespace
}  // namespace population

Inference run_population_from(const Search& search, const Context& context) {
  return population::PopulationRun(search, context).run();
}

}  // namespace retrodict::impl
