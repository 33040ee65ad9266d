#include "selection/tune.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <tuple>

#include "auto/penalised_priors.h"
#include "auto/planner.h"
#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "modes/line_scan.h"
#include "problem/draws.h"
#include "problem/penalty.h"
#include "reductions/field/solve.h"
#include "selection/joint_search.h"
#include "selection/newton_ascent.h"
#include "selection/penalty_constants.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostSamples = 25;
constexpr double kRoughTolerance = 0.06;
constexpr double kClearGain = 0.25;  // between two rough evidences

/// Reweighting a draw to another tuned value needs the simulator's own answer there.
Findings run_unemulated(const std::vector<CandidatePtr>& candidates, const Context& context) {
  Policy policy = auto_policy(context.thrifty);
  policy.reduction.emulates = false;
  return run_auto(candidates, context, policy);
}

/// With any penalty normalised at each candidate's own values.
Findings rough_findings(const std::vector<CandidatePtr>& candidates, const Context& context) {
  Findings findings = run_unemulated(candidates, context);
  normalise_penalties(candidates, context, findings);
  return findings;
}

Context with_targets(const Context& context, double tolerance, double ess, std::string_view stage,
                     size_t index) {
  Context own = context;
  own.tolerance = std::max(tolerance, context.tolerance.value_or(0));
  own.ess = ess;
  own.options = {};
  own.random = context.random.child(stage).child(index);
  return own;
}

/// −∞ where there is none.
double rough_evidence(const Inference& inference) {
  const double value = best_log_evidence(inference);
  return std::isnan(value) ? -kInfinity : value;
}

/// Rough evidences along one coordinate, which moves to the best of them.
CandidateResult::Profile scan(const TuningBox& box, const CandidatePtr& candidate, size_t i,
                              const Context& context, Vector& point) {
  const size_t intervals = context.thrifty ? 4 : has_field(*candidate) ? 6 : 10;
  // Fields share no runs, and each holds a large graph.
  const size_t at_once = has_field(*candidate) ? 1 : intervals + 1;
  CandidateResult::Profile profile{candidate->tunables[i].name};
  double best = -kInfinity;
  for (size_t first = 0; first <= intervals; first += at_once) {
    std::vector<CandidatePtr> trials;
    Vector places;
    for (size_t k = first; k < first + at_once; ++k) {
      Vector trial = point;
      trial[i] = k == intervals ? box.widths[i] : box.widths[i] * k / intervals;
      if (CandidatePtr other = box.at(trial)) {
        trials.push_back(std::move(other));
        places.push_back(trial[i]);
      }
    }
    const Findings findings =
        rough_findings(trials, with_targets(context, kRoughTolerance, 0, "scan", i));
    for (size_t k = 0; k < trials.size(); ++k) {
      const double evidence = rough_evidence(findings.inferences[k]);
      if (!std::isfinite(evidence)) continue;
      profile.values.push_back(box.value(i, places[k]));
      profile.log_evidence.push_back(evidence);
      if (evidence > best) std::tie(best, point[i]) = std::pair{evidence, places[k]};
    }
  }
  return profile;
}

/// Whether the evidence has a closed form that rounding leaves fit for second differences.
bool is_smoothly_exact(const Inference& inference) {
  constexpr double kMostRounding = 0.01 * kDifferenceStep * kDifferenceStep;
  return !inference.exact_means.empty() && inference.log_evidence &&
         inference.log_evidence->error < kMostRounding;
}

Reweighting reweighting_of(const CandidatePtr& base, const Inference& inference,
                           const Context& context) {
  if (is_smoothly_exact(inference)) return Reweighting(*base);
  const auto most_points = static_cast<size_t>(1.5 * std::max(context.ess, 2000.0));
  return {base, inference.sample, most_points, context.random.child("thin")};
}

bool climb_until_settled(const TuningBox& box, const Context& context, Vector& point) {
  constexpr double kLargeSample = 20'000;
  constexpr double kCheapNanoseconds = 2000;
  constexpr size_t kMostCheapDimension = 50;  // reweighting holds some ten copies of the sample
  double ess = context.thrifty ? 600 : 2000;
  for (size_t round = 0; round < kMostSamples; ++round) {
    const CandidatePtr base = box.at(point);
    const Context own = with_targets(context, 0.05, ess, "sample", round);
    const Inference inference = run_unemulated({base}, own).inferences[0];
    context.budget.require(1);
    if (inference.sample.parameters.cols() == 0) return false;
    Reweighting sample = reweighting_of(base, inference, own);
    if (has_penalty_constant(*base)) {
      const Inference prior = solve_penalised_priors({base}, own).inferences[0];
      context.budget.require(1);
      if (prior.flagged() || prior.sample.parameters.cols() == 0) return false;
      sample.normalise_by(
          reweighting_of(penalised_prior(*base, std::make_shared<Budget>()), prior, own));
    }
    const Ascent ascent = newton_ascent(box, sample, point);
    point = ascent.point;
    if (!ascent.settled) continue;
    const TargetTraits& traits = base->target()->traits();
    const bool cheap = !context.thrifty && !traits.costly &&
                       traits.nanoseconds < kCheapNanoseconds &&
                       traits.names.size() <= kMostCheapDimension;
    if (!cheap || ess == kLargeSample || ascent.noise / ess < kNegligibleLoss / 2)
      return !inference.flagged();
    ess = kLargeSample;
  }
  return false;
}

/// Moves the point to a mode of the joint search, where the evidence there is clearly higher. The
/// modes only propose: evidences that are measured decide.
bool move_to_higher_peak(const TuningBox& box, const std::vector<Vector>& rivals,
                         const Context& context, Vector& point) {
  std::vector<CandidatePtr> trials{box.at(point)};
  std::vector<Vector> places{point};
  for (const Vector& values : rivals) {
    const Vector place = box.place_of(values);
    CandidatePtr trial = box.at(place);
    if (!trial) continue;
    trials.push_back(std::move(trial));
    places.push_back(place);
  }
  if (trials.size() == 1) return false;
  const Findings findings =
      rough_findings(trials, with_targets(context, kRoughTolerance, 0, "peaks", 0));
  context.budget.require(1);
  Vector evidences;
  for (const Inference& inference : findings.inferences)
    evidences.push_back(rough_evidence(inference));
  const auto best = std::ranges::max_element(evidences);
  if (!(*best > evidences[0] + kClearGain)) return false;
  point = places[best - evidences.begin()];
  return true;
}

/// For one tuned value and an evidence that takes no sample: Brent's method, between the scanned
/// values on either side of the best. It takes a third of the evaluations that Newton's would.
bool close_in_on_peak(const TuningBox& box, const CandidateResult::Profile& profile,
                      Vector& point) {
  constexpr int kBits = 15;
  constexpr std::uintmax_t kMostSteps = 60;
  if (profile.values.empty()) return false;
  const double width = box.widths[0];
  double low = 0, high = width;
  const size_t best = std::ranges::max_element(profile.log_evidence) - profile.log_evidence.begin();
  if (best > 0) low = box.place_of({profile.values[best - 1]})[0];
  if (best + 1 < profile.values.size()) high = box.place_of({profile.values[best + 1]})[0];
  const auto loss = [&](double place) {
    const CandidatePtr trial = box.at({place});
    const double value =
        trial ? trial->target()->evaluate(Matrix(0, 1)).log_likelihood[0] : -kInfinity;
    return std::isfinite(value) ? -value : std::numeric_limits<float>::max();
  };
  std::uintmax_t steps = kMostSteps;
  const auto [place, least] = boost::math::tools::brent_find_minima(loss, low, high, kBits, steps);
  const bool at_bound = point[0] == 0 || point[0] == width;
  if (-least > profile.log_evidence[best] + (at_bound ? kNegligibleLoss : 0)) point[0] = place;
  return steps < kMostSteps;
}

/// Climbs from the best of the first scans, and again from any higher peak.
void find_best(const TuningBox& box, const CandidatePtr& candidate, const Context& context,
               Vector& point, Tuning& tuning) {
  // Each evidence of a field takes a factorisation, and a joint search would take thousands.
  const bool field = has_field(*candidate);
  bool settled = field && point.size() == 1 && candidate->target()->dimension() == 0
                     ? close_in_on_peak(box, tuning.profiles[0], point)
                     : climb_until_settled(box, context, point);
  const JointSearch joint = field ? JointSearch{} : search_jointly(*box.at(point), context);
  if (!(settled && joint.is_smooth) && move_to_higher_peak(box, joint.rivals, context, point))
    settled = climb_until_settled(box, context, point);
  for (size_t i = 0; i < point.size(); ++i) {
    if (joint.searched ? !joint.saturated
                       : separate_peaks(tuning.profiles[i].log_evidence, 1).size() > 1)
      tuning.warnings.push_back(
          flag("tuning-several-peaks", {{"name", candidate->tunables[i].name}}));
  }
  if (!settled) tuning.warnings.push_back(flag("tuning-unsettled"));
}

/// No reweighting sees into a region that a constraint gives up, and with moving bounds as well
/// there is no way to reweight at all.
void refuse_moving_constraint(const TuningBox& box, const Candidate& candidate) {
  constexpr size_t kProbes = 1000;
  const Target& target = *candidate.target();
  if (!target.traits().constrained) return;
  const Matrix probes = prior_draws(target, kProbes, Random(0));
  const auto ruled_out = [&](const Target& one) {
    const Matrix points = one.from_parameters(probes).points;
    Vector gaps = one.log_base_prior(points) - one.log_prior(points);
    for (double& gap : gaps) gap = gap == kInfinity ? 1 : 0;
    return std::tuple{gaps, one.traits().lower, one.traits().upper};
  };
  const auto middle = ruled_out(target);
  for (size_t i = 0; i < box.widths.size(); ++i) {
    for (const double step : {-0.4, 0.4}) {
      const CandidatePtr other = box.at(moved(0.5 * box.widths, i, step * box.widths[i]));
      if (!other || ruled_out(*other->target()) == middle) continue;
      throw InputError(fmt::format(
          "candidate '{}': '{}' moves the edge of a prior in which a penalty rules a region out, "
          "so it cannot be tuned; compare a few values with 'each'",
          candidate.name, candidate.tunables[i].name));
    }
  }
}

void warn_of_bounds(const TuningBox& box, const Vector& point, bool finished, Tuning& tuning) {
  std::vector<std::string> names;
  for (size_t i = 0; i < point.size(); ++i) {
    const Candidate::Tunable& tunable = tuning.candidate->tunables[i];
    names.push_back(tunable.name);
    if (!finished || std::min(point[i], box.widths[i] - point[i]) > kAtBound * box.widths[i])
      continue;
    tuning.warnings.push_back(
        note("tuned-at-bound", {{"name", tunable.name}, {"value", tunable.value}}));
  }
  tuning.warnings.push_back(note("tuned-on-same-data", {{"names", names}}));
}

}  // namespace

Tuning tune(const CandidatePtr& candidate, const Context& context) {
  const TuningBox box(candidate);
  refuse_moving_constraint(box, *candidate);
  Vector point = 0.5 * box.widths;
  Tuning tuning;
  try {
    for (size_t i = 0; i < point.size(); ++i)
      tuning.profiles.push_back(scan(box, candidate, i, context, point));
    find_best(box, candidate, context, point, tuning);
    if (point.size() > 1) tuning.profiles.clear();
    for (size_t i = 0; point.size() > 1 && !context.thrifty && i < point.size(); ++i) {
      Vector copy = point;
      tuning.profiles.push_back(scan(box, candidate, i, context, copy));
    }
  } catch (const Stopped& stop) {
    tuning.warnings.push_back(stopped_flag(stop));
    tuning.warnings.push_back(flag("tuning-unsettled"));
  }
  tuning.candidate = box.at(point);
  warn_of_bounds(box, point, !context.budget.has_ended(), tuning);
  return tuning;
}

}  // namespace retrodict::impl
