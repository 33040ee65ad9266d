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
#include "selection/penalty_constants.h"
#include "selection/reweighting.h"

namespace retrodict::impl {
namespace {

constexpr double kDifferenceStep = 3e-3;
constexpr double kLeastEfficiency = 0.15;  // below it a reweighting is not believed
constexpr double kSettledEfficiency = 0.6;
constexpr double kNegligibleGain = 2e-4;
constexpr double kNegligibleLoss = 2e-3;
constexpr double kAtBound = 1e-10;  // of a range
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

/// The tunables' ranges, in coordinates in which a step of 1 is a large one.
class Box {
 public:
  explicit Box(CandidatePtr candidate) : candidate_(std::move(candidate)) {
    for (const Candidate::Tunable& tunable : candidate_->tunables) {
      widths.push_back(tunable.lower > 0 ? std::log(tunable.upper) - std::log(tunable.lower) : 10);
    }
  }

  Vector widths;  ///< each coordinate runs from 0 to its width

  double value(size_t i, double at) const {
    const Candidate::Tunable& range = candidate_->tunables[i];
    if (at >= widths[i]) return range.upper;
    return range.lower > 0 ? range.lower * std::exp(at)
                           : range.lower + (range.upper - range.lower) * at / widths[i];
  }

  Vector place_of(Vector values) const {
    for (size_t i = 0; i < values.size(); ++i) {
      const Candidate::Tunable& range = candidate_->tunables[i];
      values[i] = range.lower > 0
                      ? std::log(values[i] / range.lower)
                      : widths[i] * (values[i] - range.lower) / (range.upper - range.lower);
    }
    return clamped(std::move(values));
  }

  Vector clamped(Vector point) const {
    for (size_t i = 0; i < point.size(); ++i) point[i] = std::clamp(point[i], 0.0, widths[i]);
    return point;
  }

  /// Null where the problem is not valid, as with a scale of 0 at the end of a range.
  CandidatePtr at(const Vector& point) const {
    Vector values;
    for (size_t i = 0; i < point.size(); ++i) values.push_back(value(i, point[i]));
    try {
      return candidate_->retuned(values);
    } catch (const InputError&) {
      return nullptr;
    }
  }

 private:
  CandidatePtr candidate_;
};

Vector moved(Vector point, size_t i, double by) {
  point[i] += by;
  return point;
}

/// Newton's method on the evidence, as far as one sample can judge it.
class NewtonAscent {
 public:
  NewtonAscent(const Box& box, const Reweighting& sample, Vector start)
      : point(std::move(start)), box_(box), sample_(sample), steps_(point.size(), kDifferenceStep) {
    for (int attempt = 0; attempt < 12 && !choose_differences(); ++attempt) {
    }
    for (int iteration = 0;
         iteration < 10 && follow(newton_step()) > kNegligibleGain && !cut_short_; ++iteration) {
    }
    for (size_t i = 0; i < point.size(); ++i) try_bound(i);
  }

  Vector point;
  /// After a large gain, the differences that suited the start may not suit the end.
  bool settled() const {
    return !cut_short_ && here_.efficiency > kSettledEfficiency && here_.log_ratio < 1;
  }
  /// The log evidence that the sample's noise is expected to cost, times its effective size.
  double noise() const { return noise_; }

 private:
  Reweighting::Change change(const Vector& at) const {
    const CandidatePtr other = box_.at(at);
    return other ? sample_.change(*other, way_) : Reweighting::Change{};
  }

  /// One difference step, or several, towards the middle of the range.
  Vector inwards(size_t i, double count) const {
    return moved(point, i, count * (point[i] < box_.widths[i] / 2 ? steps_[i] : -steps_[i]));
  }

  /// Chooses the way of reweighting, and shrinks each difference step that is not small beside the
  /// evidence's own scale, as in a range far wider than its peak. True if none had to shrink.
  bool choose_differences() {
    std::vector<CandidatePtr> neighbours;
    for (size_t i = 0; i < point.size(); ++i) {
      if (CandidatePtr other = box_.at(inwards(i, 1))) neighbours.push_back(std::move(other));
    }
    way_ = sample_.best_way(neighbours);
    bool all_small = true;
    noise_ = 0;
    for (size_t i = 0; i < point.size(); ++i) {
      const Reweighting::Change one = change(inwards(i, 1));
      const double bend = std::abs(change(inwards(i, 2)).log_ratio - 2 * one.log_ratio);
      if (one.efficiency > 0.995 && bend < 0.01 + 0.05 * std::abs(one.log_ratio)) {
        noise_ += std::abs(1 - one.efficiency) / (2 * bend + 1e-12);
      } else {
        steps_[i] /= 8;
        all_small = false;
      }
    }
    return all_small;
  }

  /// Worked out in units in which each difference step is kDifferenceStep.
  Vector newton_step() const {
    constexpr double kStep = kDifferenceStep;
    const size_t size = point.size();
    Vector centre = point;
    for (size_t i = 0; i < size; ++i)
      centre[i] = std::max(2 * steps_[i], std::min(point[i], box_.widths[i] - steps_[i]));
    const double middle = centre == point ? here_.log_ratio : change(centre).log_ratio;
    Vector above(size);
    Vector slope(size);
    Matrix curvature = Matrix::identity(size);
    for (size_t i = 0; i < size; ++i) {
      const Vector ahead = moved(centre, i, steps_[i]);
      above[i] = change(ahead).log_ratio;
      const double below = change(moved(centre, i, -steps_[i])).log_ratio;
      const bool held = above[i] > below ? point[i] >= box_.widths[i] : point[i] <= 0;
      if (held || !std::isfinite(above[i] + below + middle)) continue;
      slope[i] = (above[i] - below) / (2 * kStep);
      curvature(i, i) = (2 * middle - above[i] - below) / (kStep * kStep);
      for (size_t j = 0; j < i; ++j) {
        if (slope[j] == 0) continue;
        const double both = change(moved(ahead, j, steps_[j])).log_ratio;
        if (std::isfinite(both))
          curvature(i, j) = curvature(j, i) =
              (above[i] + above[j] - both - middle) / (kStep * kStep);
      }
    }
    Vector step = symmetric_spectrum(curvature).map([](double value) {
      return 1 / (std::abs(value) + 1e-8);
    }) * slope;
    const double length = std::max(1.0, norm(step));
    for (size_t i = 0; i < size; ++i) step[i] *= steps_[i] / (kStep * length);
    return step;
  }

  /// Shortens the step until it gains, or lengthens it while it does. Gives the gain.
  double follow(const Vector& step) {
    const Vector from = point;
    const double before = here_.log_ratio;
    const auto gains = [&](double length) {
      const Vector trial = box_.clamped(from + length * step);
      if (trial == point) return false;
      const Reweighting::Change there = change(trial);
      const bool believed = there.efficiency > kLeastEfficiency;
      cut_short_ = cut_short_ || (!believed && length <= 1);
      if (!believed || there.log_ratio <= here_.log_ratio) return false;
      point = trial;
      here_ = there;
      return true;
    };
    int power = 0;
    while (power > -12 && !gains(std::ldexp(1.0, power))) --power;
    while (power >= 0 && gains(std::ldexp(1.0, ++power))) {
    }
    return here_.log_ratio - before;
  }

  /// The evidence often levels off towards a bound, which the climb then never quite reaches.
  void try_bound(size_t i) {
    Vector trial = point;
    trial[i] = point[i] < box_.widths[i] / 2 ? 0 : box_.widths[i];
    // An end that is not valid, such as a scale of 0, is approached instead.
    if (!box_.at(trial)) trial[i] += (trial[i] == 0 ? 0.5 : -0.5) * kAtBound * box_.widths[i];
    const Reweighting::Change there = change(trial);
    if (there.efficiency < kSettledEfficiency ||
        there.log_ratio < here_.log_ratio - kNegligibleLoss)
      return;
    point = trial;
    here_ = there;
  }

  const Box& box_;
  const Reweighting& sample_;
  Vector steps_;
  double noise_ = 0;
  Reweighting::Way way_ = Reweighting::Way::hold_draws;
  Reweighting::Change here_{0, 1};
  bool cut_short_ = false;
};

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
CandidateResult::Profile scan(const Box& box, const CandidatePtr& candidate, size_t i,
                              const Context& context, Vector& point) {
  const size_t intervals = context.thrifty ? 4 : has_field(*candidate) ? 6 : 10;
  std::vector<CandidatePtr> trials;
  Vector places;
  for (size_t k = 0; k <= intervals; ++k) {
    Vector trial = point;
    trial[i] = k == intervals ? box.widths[i] : box.widths[i] * k / intervals;
    if (CandidatePtr other = box.at(trial)) {
      trials.push_back(std::move(other));
      places.push_back(trial[i]);
    }
  }
  CandidateResult::Profile profile{candidate->tunables[i].name};
  const Findings findings =
      rough_findings(trials, with_targets(context, kRoughTolerance, 0, "scan", i));
  double best = -kInfinity;
  for (size_t k = 0; k < trials.size(); ++k) {
    const double evidence = rough_evidence(findings.inferences[k]);
    if (!std::isfinite(evidence)) continue;
    profile.values.push_back(box.value(i, places[k]));
    profile.log_evidence.push_back(evidence);
    if (evidence > best) std::tie(best, point[i]) = std::pair{evidence, places[k]};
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

bool climb_until_settled(const Box& box, const Context& context, Vector& point) {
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
    const NewtonAscent ascent(box, sample, point);
    point = ascent.point;
    if (!ascent.settled()) continue;
    const TargetTraits& traits = base->target()->traits();
    const bool cheap = !context.thrifty && !traits.costly &&
                       traits.nanoseconds < kCheapNanoseconds &&
                       traits.names.size() <= kMostCheapDimension;
    if (!cheap || ess == kLargeSample || ascent.noise() / ess < kNegligibleLoss / 2)
      return !inference.flagged();
    ess = kLargeSample;
  }
  return false;
}

/// Moves the point to a mode of the joint search, where the evidence there is clearly higher. The
/// modes only propose: evidences that are measured decide.
bool move_to_higher_peak(const Box& box, const std::vector<Vector>& rivals, const Context& context,
                         Vector& point) {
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
bool close_in_on_peak(const Box& box, const CandidateResult::Profile& profile, Vector& point) {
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
void find_best(const Box& box, const CandidatePtr& candidate, const Context& context, Vector& point,
               Tuning& tuning) {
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
void refuse_moving_constraint(const Box& box, const Candidate& candidate) {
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

void warn_of_bounds(const Box& box, const Vector& point, Tuning& tuning) {
  std::vector<std::string> names;
  for (size_t i = 0; i < point.size(); ++i) {
    const Candidate::Tunable& tunable = tuning.candidate->tunables[i];
    names.push_back(tunable.name);
    if (std::min(point[i], box.widths[i] - point[i]) > kAtBound * box.widths[i]) continue;
    tuning.warnings.push_back(
        note("tuned-at-bound", {{"name", tunable.name}, {"value", tunable.value}}));
  }
  tuning.warnings.push_back(note("tuned-on-same-data", {{"names", names}}));
}

}  // namespace

Tuning tune(const CandidatePtr& candidate, const Context& context) {
  const Box box(candidate);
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
  warn_of_bounds(box, point, tuning);
  return tuning;
}

}  // namespace retrodict::impl
