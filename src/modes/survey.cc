#include "modes/survey.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "contract/coarse.h"
#include "core/linalg.h"
#include "modes/log_box.h"
#include "modes/scans.h"

namespace retrodict::impl {
namespace {

constexpr ptrdiff_t kLeastWideParameters = 4;  // the scans cover fewer well
constexpr double kWideSpread = 2;  // of a log: a log-uniform prior over about three decades

// Local runs
constexpr size_t kAbreast = 8;      // whose derivatives fill the lanes
constexpr double kFirstRadius = 1;  // in the logs: longer steps land on plateaus
constexpr size_t kRecentSteps = 10, kMostSurveySteps = 400;
constexpr double kLevelProgress = 0.005;  // in the recent steps
constexpr double kHopeFactor = 10;        // what a run may yet gain, over its recent progress
constexpr double kSameHeight = 0.1;

// Starts
/// A basin that drains a twelfth of them is then missed once in 200 searches.
constexpr size_t kLeastSurveyed = 60;
constexpr size_t kMostStartsTimesDimension = 6000;
constexpr size_t kLeastArrivals = 3;
/// Of the prior's normal scores. Near its centre the model is less often saturated, or very stiff.
constexpr std::array kStartSpreads{0.25, 0.5, 1.0};
constexpr size_t kHopOrigins = 8;                          // the best ends
constexpr double kLeastRedrawn = 0.1, kMostRedrawn = 0.5;  // of the parameters, in a hop

// On the target itself
constexpr size_t kMostPolished = 6, kMostPolishingSteps = 60;
constexpr double kRivalDrop = 1;  // the coarse solver cannot misjudge the order of heights by more
constexpr double kPolishingTolerance = 1e-6;  // a smaller gain is lost in the solver's error

class Surveyor {
 public:
  struct End {
    Vector point;
    double height = -kInfinity;
    size_t arrivals = 0;  ///< of runs that began lower
  };

  Surveyor(const TargetPtr& own, const SearchOptions& options, Random random)
      : box(own),
        objective_(own, Vector(own->dimension(), 1.0)),
        policy_(options.policy),
        least_starts_(options.starts > 0 ? options.starts : kLeastSurveyed),
        most_starts_(options.starts > 0
                         ? options.starts
                         : std::max(kLeastSurveyed, kMostStartsTimesDimension / own->dimension())),
        random_(random) {}

  /// If it throws Stopped, `ends` holds what was known.
  void run(size_t most_evaluations) {
    try {
      while (spent() < most_evaluations && (wants_starts() || !runs_.empty())) {
        if (wants_starts() && runs_.size() <= kAbreast / 2) add_starts();
        step_all();
      }
    } catch (const Stopped&) {
      for (const Run& run : runs_) keep_end(run);
      throw;
    }
    cut_short = spent() >= most_evaluations;
    for (const Run& run : runs_) keep_end(run);
  }

  size_t spent() const { return objective_.spent(); }
  bool has_agreed() const { return !ends.empty() && ends[0].arrivals >= kLeastArrivals; }
  /// The share of the runs that ended alone at their height (Good 1953).
  double lone_share() const {
    return std::max(1.0, 1.0 * std::ranges::count(ends, 1U, &End::arrivals)) / ended_;
  }

  LogBox box;
  std::vector<End> ends;  ///< the highest first
  size_t starts = 0;
  bool cut_short = false;

 private:
  struct Run {
    std::unique_ptr<Stepper> stepper;
    double origin = -kInfinity;  ///< the height that a hop left
    Vector heights;              ///< after each step
  };

  bool wants_starts() const {
    return starts < most_starts_ &&
           (starts < std::max(least_starts_, 2 * found_after_) || !has_agreed() || misfits_);
  }

  /// From a good end, with some of its parameters drawn afresh.
  Vector hop(Run& run) {
    const double count = std::min(ends.size(), kHopOrigins);
    const End& end = ends[static_cast<size_t>(count * std::pow(random_.uniform(), 2))];
    run.origin = end.height;
    Vector point = box.draw(kStartSpreads[1], random_);
    const double share = std::lerp(kLeastRedrawn, kMostRedrawn, random_.uniform());
    for (size_t i = 0; i < point.size(); ++i) {
      if (random_.uniform() > share) point[i] = end.point[i];
    }
    return point;
  }

  /// They are not screened: the likeliest of random points are those where the model gives 0.
  void add_starts() {
    std::vector<Run> fresh(std::min(kAbreast - runs_.size(), most_starts_ - starts));
    std::vector<Vector> drawn;
    for (Run& run : fresh) {
      const bool hops = ended_ >= kAbreast && starts % 2 == 1;
      drawn.push_back(hops ? hop(run) : box.draw(kStartSpreads[starts % 3], random_));
      ++starts;
    }
    std::vector<Probe> probes =
        box.probe(box.with_outer_parameters_fitted(Matrix::from_columns(drawn)));
    objective_.count(2 * drawn.size());
    for (size_t k = 0; k < fresh.size(); ++k) {
      if (!probes[k].information) continue;
      fresh[k].heights = {probes[k].log_density};
      fresh[k].stepper =
          levenberg_marquardt(std::move(probes[k]), kFirstRadius, kNegligibleGain / 10);
      runs_.push_back(std::move(fresh[k]));
    }
  }

  void step_all() {
    const size_t found_before = found_after_;
    std::erase_if(runs_, [&](const Run& run) {
      const bool over = is_over(run);
      if (over) keep_end(run);
      return over;
    });
    if (found_after_ != found_before) {
      const Vector best = box.to_parameters(Matrix::repeat(ends[0].point)).values();
      misfits_ = misfits(objective_, best, policy_.conflict_score);
    }
    if (runs_.empty()) return;
    std::vector<Vector> points;
    for (const Run& run : runs_) points.push_back(run.stepper->ask().point);
    std::vector<Probe> probes = box.probe(Matrix::from_columns(points));
    objective_.count(points.size());
    for (size_t k = 0; k < runs_.size(); ++k) {
      runs_[k].stepper->tell(std::move(probes[k]));
      runs_[k].heights.push_back(runs_[k].stepper->here().log_density);
    }
  }

  bool is_over(const Run& run) const {
    const size_t steps = run.heights.size();
    if (run.stepper->status() != Stepper::Status::climbing || steps >= kMostSurveySteps)
      return true;
    if (steps <= kRecentSteps) return false;
    const double height = run.heights.back();
    const double lately = height - run.heights[steps - 1 - kRecentSteps];
    return lately < kLevelProgress ||
           (!ends.empty() && height + kHopeFactor * lately < ends[0].height - kSameHeight);
  }

  /// Runs end all along a level valley, so ends are told apart by their heights.
  void keep_end(const Run& run) {
    const double height = run.heights.back();
    ++ended_;
    if (ends.empty() || height > ends[0].height + kSameHeight) found_after_ = ended_;
    auto end = std::ranges::find_if(
        ends, [&](const End& one) { return one.height < height + kSameHeight; });
    if (end == ends.end() || end->height < height - kSameHeight) end = ends.insert(end, End());
    if (height > end->height) *end = {run.stepper->here().point, height, end->arrivals};
    end->arrivals += run.origin < height - kSameHeight ? 1 : 0;
  }

  ScaledObjective objective_;
  const SearchPolicy& policy_;
  size_t least_starts_, most_starts_;
  Random random_;
  std::vector<Run> runs_;
  size_t ended_ = 0, found_after_ = 0;  ///< runs in all, and until the best height was first met
  bool misfits_ = false;                ///< the best end is far from the data
};

/// The best ends, in the target's coordinates. A posterior's mode lies well inside its bounds.
Matrix polishing_starts(const Surveyor& survey, const Target& target, const LocalRunRules& rules) {
  constexpr double kFarthestScore = 3;
  const double drop = rules.by_density ? kRivalDrop : rules.policy.negligible;
  std::vector<Vector> best;
  for (const Surveyor::End& end : survey.ends) {
    if (best.size() < kMostPolished && end.height > survey.ends[0].height - drop)
      best.push_back(end.point);
  }
  Matrix starts =
      target.from_parameters(survey.box.to_parameters(Matrix::from_columns(best))).points;
  if (rules.by_density) return starts;
  Matrix scores = target.to_normal(starts);
  for (double& score : scores.values()) score = std::clamp(score, -kFarthestScore, kFarthestScore);
  return target.from_normal(scores);
}

}  // namespace

bool is_sloppy(const Target& target) {
  const TargetTraits& traits = target.traits();
  const Structure& structure = traits.structure;
  const auto is_wide = [&](size_t i) {
    return traits.lower[i] >= 0 && traits.scale[i] > kWideSpread;
  };
  const bool has_plain_priors = traits.proper && structure.hyper.empty() &&
                                structure.constrained.empty() && structure.correlated.empty() &&
                                structure.penalised.empty();
  return has_plain_priors && traits.exact_gradient && traits.has_information &&
         structure.rugged.empty() &&
         std::ranges::count_if(structure.forward, is_wide) >= kLeastWideParameters &&
         coarse_form(target) != nullptr;
}

std::optional<Search> survey_modes(const TargetPtr& target, bool with_prior,
                                   const SearchOptions& options, LocalRunRules rules,
                                   const Random& random) {
  constexpr double kSurveyShare = 0.8;  // of the runs allowed
  const TargetPtr own = target->variant({.own_parameters = true, .with_prior = with_prior});
  Surveyor survey(coarse_form(*own), options, random);
  rules.tolerance = kPolishingTolerance;
  rules.most_steps = std::min(rules.most_steps, kMostPolishingSteps);
  rules.measure = !rules.by_density;
  ScaledObjective objective(target);
  LocalRuns runs(objective, rules);
  Search search{.target = target};
  try {
    survey.run(static_cast<size_t>(kSurveyShare * rules.most_evaluations));
    if (survey.ends.empty()) return std::nullopt;
    Matrix starts = polishing_starts(survey, *target, rules);
    starts.append_columns(options.also_from);
    if (const auto& start = target->traits().start) starts.append_columns(Matrix::repeat(*start));
    objective.count(survey.spent());
    runs.run_from(objective.from_target(starts));
  } catch (const Stopped& stop) {
    if (survey.ends.empty()) throw;
    search.stopped = stop;
  }
  for (const Mode& mode : runs.modes()) search.modes.push_back(to_target(mode, objective));
  if (search.modes.empty()) {
    Mode best{polishing_starts(survey, *target, rules).column(0), survey.ends[0].height};
    best.fit(Covariance::from_sds(objective.scale()));
    best.converged = false;
    search.modes.push_back(std::move(best));
  }
  search.starts = survey.starts;
  search.cut_short = survey.cut_short || search.stopped;
  search.saturated = survey.has_agreed() && !search.cut_short;
  search.unsearched = survey.lone_share();
  return search;
}

}  // namespace retrodict::impl
