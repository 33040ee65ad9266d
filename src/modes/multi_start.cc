#include "modes/multi_start.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "modes/scans.h"
#include "modes/starts.h"

namespace retrodict::impl {
namespace {

/// Roughly what one step of one local run costs, in nanoseconds.
double step_nanoseconds(const TargetTraits& traits, bool scores) {
  const double size = static_cast<double>(traits.names.size());
  if (!scores) return 1000 + 3 * traits.nanoseconds + 100 * size;
  return 2000 + traits.nanoseconds * (1 + size) +
         0.2 * size * size * (size + traits.information_rows);
}

double step_nanoseconds(const LocalRuns& runs) {
  const ScaledObjective& objective = runs.objective();
  return step_nanoseconds(objective.traits(),
                          runs.rules().scores && objective.offers_information());
}

/// A hierarchy's coordinates are already scaled by the data, which leaves L-BFGS little to learn.
bool repays_scoring(const TargetTraits& traits, const SearchPolicy& policy) {
  if (!traits.exact_gradient || traits.names.size() <= policy.most_scored_dimension) return true;
  return traits.structure.hyper.empty() &&
         step_nanoseconds(traits, true) <
             policy.dear_scoring_steps * step_nanoseconds(traits, false);
}

/// Of one point of a screen or a scan.
double point_nanoseconds(const TargetTraits& traits) {
  return traits.nanoseconds + 40.0 * traits.names.size();
}

size_t first_starts(const LocalRuns& runs, const SearchOptions& options) {
  const ScaledObjective& objective = runs.objective();
  constexpr size_t kThoroughFactor = 4;
  constexpr size_t kDearGradient = 20;  // model runs
  const SearchPolicy& policy = options.policy;
  if (options.starts > 0) return options.starts;
  const double wanted = (options.thorough ? kThoroughFactor : 1) *
                        std::min(12 + 2 * objective.dimension(), policy.most_first_starts);
  const double least =
      policy.least_starts / (objective.gradient_cost() > kDearGradient ? 2.0 : 1.0);
  return static_cast<size_t>(
      std::clamp(policy.first_nanoseconds / step_nanoseconds(runs), least, wanted));
}

class MultiStart {
 public:
  MultiStart(const TargetPtr& target, const SearchOptions& options, const LocalRunRules& rules)
      : options_(options),
        policy_(options.policy),
        objective_(target),
        runs_(objective_, rules),
        search_{target} {}

  Search run(const Random& random) {
    try {
      const size_t first = first_starts(runs_, options_);
      add_given_starts(random.child("magnitudes"));
      // In many dimensions a run up a funnel is long, and a few show it as well as all would.
      const bool is_large =
          options_.for_chains && objective_.dimension() > policy_.most_scored_dimension;
      const size_t few = is_large ? std::min(first, policy_.least_starts) : first;
      run_scattered(few - std::min(few, search_.starts), random.child(0));
      search_.in_funnel = is_in_funnel();
      if (search_.in_funnel) {
        search_.saturated = false;
      } else {
        look_further(first, random);
      }
    } catch (const Stopped& stop) {
      if (runs_.modes().empty() && best_seen_.point.empty()) throw;
      search_.stopped = stop;
      doubt_cut_search();
    }
    for (const Mode& mode : runs_.modes()) search_.modes.push_back(to_target(mode, objective_));
    if (search_.modes.empty() && !best_seen_.point.empty()) {
      best_seen_.fit(Covariance::identity(objective_.dimension()));
      best_seen_.converged = false;
      search_.modes.push_back(to_target(best_seen_, objective_));
    }
    return std::move(search_);
  }

 private:
  size_t room() const {
    return runs_.rules().most_evaluations -
           std::min(runs_.rules().most_evaluations, objective_.spent());
  }

  void look_further(size_t first, const Random& random) {
    if (search_.starts < first) run_scattered(first - search_.starts, random.child("rest"));
    const size_t allowance = further_allowance();
    if (options_.thorough) screen(random.child("screen"));
    for (size_t round = 1; wants_more(first) && objective_.spent() < allowance; ++round)
      run_scattered(std::max<size_t>(search_.starts * 3 / 4, 4), random.child(round));
    judge_starts();
    if (options_.scans != Scans::never && !runs_.exhausted()) scan(random.child("scans"));
    if (options_.scans != Scans::never && runs_.exhausted() && !scans_ended_) doubt_cut_search();
  }

  void add_given_starts(const Random& random) {
    const TargetTraits& traits = objective_.traits();
    Matrix given = options_.also_from;
    const size_t unstarted = traits.structure.unstarted.size();
    if (unstarted > 0 && unstarted <= policy_.most_scanned_axes && options_.starts == 0) {
      const std::vector<Mode> ends = optima_over_magnitudes(search_.target, runs_.rules(), random);
      if (!ends.empty())
        objective_ = ScaledObjective(search_.target, scale_near(traits, ends[0].point));
      for (size_t k = 0; k < std::min(ends.size(), policy_.least_starts); ++k)
        given.append_columns(Matrix::repeat(ends[k].point));
    }
    if (traits.start)
      runs_.add_start(objective_.from_target(Matrix::repeat(*traits.start)).values(), true);
    const size_t gaps = start_gaps(traits).size();
    if (traits.proper && options_.scans != Scans::never && gaps > 0 &&
        gaps <= policy_.most_scanned_axes)
      runs_.add_start(completed_start(objective_, random.child("gaps")), true);
    search_.starts = traits.start ? 1 : 0;
    given = objective_.from_target(std::move(given));
    for (size_t c = 0; c < given.cols(); ++c) runs_.add_start(given.column(c));
  }

  void run_scattered(size_t count, const Random& random) {
    constexpr size_t kBarrenFactor = 4;  // more points are screened while none has had a density
    const bool first = search_.starts <= 1;
    const size_t wanted =
        count * policy_.screened_pairs * (!first && runs_.modes().empty() ? kBarrenFactor : 1);
    search_.starts += count;
    runs_.run_from(count == 0 ? Matrix()
                              : scattered_starts(objective_, count,
                                                 std::clamp<size_t>(room() / 8, 1, wanted), first,
                                                 best_seen_, random));
  }

  void screen(const Random& random) {
    constexpr size_t kMostModes = 32;  // with more, the scans do better
    constexpr size_t kLeastPoints = 100;
    const std::vector<Mode>& modes = runs_.modes();
    const double size = objective_.dimension();
    const double each = point_nanoseconds(objective_.traits()) + 0.1 * size * size * modes.size();
    const size_t count =
        std::min({size_t(policy_.screen_nanoseconds / each), room() / 8, policy_.most_screened});
    if (count >= kLeastPoints && !modes.empty() && modes.size() <= kMostModes)
      runs_.run_from(unexplained_points(objective_, modes, count, random));
  }

  /// The model runs after which no further round of starts begins.
  size_t further_allowance() const {
    constexpr size_t kTimesTheFirst = 5;
    constexpr double kMostCheapRuns = 1e4;
    const auto affordable = static_cast<size_t>(
        std::min(policy_.further_nanoseconds / step_nanoseconds(runs_), kMostCheapRuns));
    return std::max({kTimesTheFirst * objective_.spent(), affordable, policy_.least_further_runs});
  }

  struct ModeCounts {
    size_t weighty = 0;    ///< separate modes that matter
    size_t lone = 0;       ///< those of them that only one start has reached
    double lone_mass = 0;  ///< over the best mode's
  };
  ModeCounts count_modes() const {
    const std::vector<Mode>& modes = runs_.modes();
    ModeCounts counts;
    for (auto mode = modes.begin(); mode != modes.end(); ++mode) {
      const double log_ratio = runs_.worth(*mode) - runs_.worth(modes.front());
      if (log_ratio < -policy_.weighty) break;
      // Runs that stall along one edge or kink end at many points of the same mode.
      const auto holds_it = [&](const Mode& other) {
        return other.distance(mode->point) < 3 + std::sqrt(mode->point.size());
      };
      if (!mode->converged && std::any_of(modes.begin(), mode, holds_it)) continue;
      ++counts.weighty;
      const bool joined = !mode->converged && std::any_of(mode + 1, modes.end(), holds_it);
      if (mode->arrivals > 1 || joined || search_.starts <= 1) continue;
      ++counts.lone;
      counts.lone_mass += std::exp(log_ratio);
    }
    return counts;
  }

  /// The share of the starts that ended alone at a true optimum, of any mass. It estimates the
  /// share of the prior that drains to optima not yet seen (Good 1953).
  double lone_share() const {
    const auto is_lone = [](const Mode& mode) { return mode.converged && mode.arrivals == 1; };
    return std::min(1.0, 1.0 * std::ranges::count_if(runs_.modes(), is_lone) / search_.starts);
  }

  /// Many runs have gone each its own way, so a few agreeing on the best mode prove little.
  bool is_scattered() const {
    constexpr double kMostLoneShare = 0.2;
    constexpr size_t kConvincingArrivals = 4;
    const std::vector<Mode>& modes = runs_.modes();
    return modes.size() > 2 && modes.front().converged &&
           modes.front().arrivals < kConvincingArrivals && lone_share() > kMostLoneShare;
  }

  bool is_in_funnel() const {
    const TargetTraits& traits = objective_.traits();
    const std::vector<Mode>& modes = runs_.modes();
    if (!options_.for_chains || !options_.thorough || !traits.exact_gradient || runs_.exhausted() ||
        !scanned_axes(traits, policy_).empty() || !traits.structure.rugged.empty())
      return false;
    size_t arrivals = 0, adrift = 0, ends = 0;
    for (const Mode& mode : modes) {
      if (mode.converged && mode.arrivals > 1 &&
          runs_.worth(mode) > runs_.worth(modes.front()) - policy_.weighty)
        return false;
      arrivals += mode.arrivals;
      // Outside a hierarchy, a run that is stuck has more likely met a kink.
      if (mode.converged || (!mode.ran_out && traits.structure.hyper.empty())) continue;
      adrift += mode.arrivals;
      ++ends;
    }
    return ends >= policy_.least_funnel_ends && 2 * adrift >= arrivals;
  }

  bool wants_more(size_t first) const {
    constexpr size_t kBarrenRounds = 8;
    if (runs_.exhausted() || search_.starts >= policy_.most_starts) return false;
    if (runs_.modes().empty()) return search_.starts < kBarrenRounds * first;
    const ModeCounts counts = count_modes();
    if (counts.lone > 0 || is_scattered()) return true;
    if (options_.starts > 0 || counts.weighty < 2) return false;
    return unseen_share(counts.weighty, search_.starts) >
           (counts.weighty == 2 ? policy_.unseen_share_of_two : policy_.unseen_share);
  }

  void judge_starts() {
    const ModeCounts counts = count_modes();
    const bool is_long = search_.starts >= policy_.most_first_starts;
    search_.saturated =
        (counts.lone == 0 || (is_long && counts.lone_mass < policy_.most_lone_mass)) &&
        !is_scattered();
    if (!runs_.modes().empty())
      search_.unsearched = std::max(lone_share(), unseen_share(counts.weighty, search_.starts));
  }

  /// Only the starts that reached an optimum say anything of the basins not seen.
  void doubt_cut_search() {
    double optima = 0, arrivals = 0;
    for (const Mode& mode : runs_.modes()) {
      optima += mode.converged ? 1 : 0;
      arrivals += mode.converged ? mode.arrivals : 0;
    }
    search_.saturated = false;
    search_.cut_short = true;
    search_.unsearched =
        optima > 0 ? std::max(search_.unsearched, unseen_share(optima, arrivals)) : 1;
  }

  /// Steps in several parameters can cut off a corner that no line through a good point enters, and
  /// whose surface lies low. Only a start that falls in it finds its peak.
  void start_in_corners(const Random& random) {
    if (objective_.traits().structure.stepped.size() < 2) return;
    const double steps = std::min(policy_.further_nanoseconds / step_nanoseconds(runs_),
                                  room() / (2.0 * (1 + objective_.gradient_cost())));
    const size_t count = std::min<double>(policy_.corner_starts, steps / policy_.typical_steps);
    if (count >= policy_.least_starts)
      runs_.run_from(scattered_starts(objective_, count, count / 2, false, best_seen_, random));
  }

  void scan(const Random& random) {
    const TargetTraits& traits = objective_.traits();
    if (scanned_axes(traits, policy_).empty()) return;
    if (traits.proper && !runs_.modes().empty() && policy_.likelihood_steps > 0) {
      const Vector at_data = likelihood_optimum(objective_, runs_.modes().front(), runs_.rules());
      if (!at_data.empty()) runs_.run_from(Matrix::repeat(at_data));
    }
    search_.scanned_for = !search_.saturated ? "new modes were still turning up"
                                             : sign_of_trouble(runs_, random.child("probes"));
    if (search_.scanned_for.empty()) return;
    start_in_corners(random.child("corners"));
    const double affordable =
        std::max({policy_.scan_nanoseconds / point_nanoseconds(traits),
                  1.0 * policy_.least_scan_runs, policy_.least_scan_share * room()});
    const ScanOutcome outcome = scan_for_modes(runs_, std::min<double>(affordable, room()), random);
    scans_ended_ = outcome.saturated;
    search_.unresolved = outcome.unresolved > policy_.most_unresolved;
    const bool vouches = outcome.saturated && outcome.forked_axes <= policy_.most_forked_axes;
    search_.saturated =
        (vouches || (outcome.saturated && search_.saturated)) && !search_.unresolved;
    if (vouches) search_.unsearched = std::min(search_.unsearched, unseen_share(1, outcome.chains));
    search_.unsearched = std::max(search_.unsearched, outcome.unresolved);
  }

  const SearchOptions& options_;
  const SearchPolicy& policy_;
  ScaledObjective objective_;
  LocalRuns runs_;
  Search search_;
  Mode best_seen_;
  bool scans_ended_ = false;
};

}  // namespace

LocalRunRules local_run_rules(const TargetTraits& traits, const SearchOptions& options) {
  LocalRunRules rules{options.policy};
  if (!traits.exact_gradient) rules.tolerance = kNegligibleGain;
  rules.for_chains = options.for_chains;
  rules.scores = !options.for_chains || repays_scoring(traits, options.policy);
  rules.patience = options.policy.patience * (traits.has_information && rules.scores ? 1 : 2);
  rules.most_steps = options.policy.most_steps + 3 * std::min<size_t>(traits.names.size(), 500);
  rules.most_evaluations = options.most_evaluations;
  return rules;
}

Search multi_start(const TargetPtr& target, const SearchOptions& options,
                   const LocalRunRules& rules, const Random& random) {
  if (target->dimension() > 0) return MultiStart(target, options, rules).run(random);
  const Evaluation only = target->evaluate(Matrix(0, 1));
  Mode mode{.log_density = only.log_likelihood[0] + only.log_prior[0]};
  mode.fit(Covariance::identity(0));
  return {.target = target,
          .modes = std::vector(mode.log_mass > -kInfinity ? 1 : 0, mode),
          .unsearched = 0};
}

}  // namespace retrodict::impl
