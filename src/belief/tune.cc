#include "belief/tune.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "belief/auto/auto.h"
#include "belief/reweighting.h"
#include "core/linalg.h"

namespace retrodict::impl {
namespace {

constexpr double kDifferenceStep = 3e-3;
constexpr double kLeastEfficiency = 0.15;  // below it a reweighting is not believed
constexpr double kSettledEfficiency = 0.6;
constexpr double kNegligibleGain = 2e-4;
constexpr size_t kMostSamples = 25;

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
class Climb {
 public:
  Climb(const Box& box, const Reweighting& sample, Vector start)
      : point(std::move(start)), box_(box), sample_(sample) {
    std::vector<CandidatePtr> neighbours;
    for (size_t i = 0; i < point.size(); ++i) {
      const double step = point[i] < box.widths[i] / 2 ? kDifferenceStep : -kDifferenceStep;
      if (CandidatePtr other = box.at(moved(point, i, step)))
        neighbours.push_back(std::move(other));
    }
    way_ = sample.best_way(neighbours);
    for (int iteration = 0;
         iteration < 10 && follow(newton_step()) > kNegligibleGain && !cut_short_; ++iteration) {
    }
    for (size_t i = 0; i < point.size(); ++i) try_bound(i);
  }

  Vector point;
  bool settled() const { return !cut_short_ && here_.efficiency > kSettledEfficiency; }

 private:
  Reweighting::Change change(const Vector& at) const {
    const CandidatePtr other = box_.at(at);
    return other ? sample_.change(*other, way_) : Reweighting::Change{};
  }

  Vector newton_step() const {
    constexpr double kStep = kDifferenceStep;
    const size_t size = point.size();
    Vector centre = point;
    for (size_t i = 0; i < size; ++i)
      centre[i] = std::max(2 * kStep, std::min(point[i], box_.widths[i] - kStep));
    const double middle = centre == point ? here_.log_ratio : change(centre).log_ratio;
    Vector above(size);
    Vector slope(size);
    Matrix curvature = Matrix::identity(size);
    for (size_t i = 0; i < size; ++i) {
      above[i] = change(moved(centre, i, kStep)).log_ratio;
      const double below = change(moved(centre, i, -kStep)).log_ratio;
      const bool held = above[i] > below ? point[i] >= box_.widths[i] : point[i] <= 0;
      if (held || !std::isfinite(above[i] + below + middle)) continue;
      slope[i] = (above[i] - below) / (2 * kStep);
      curvature(i, i) = (2 * middle - above[i] - below) / (kStep * kStep);
      for (size_t j = 0; j < i; ++j) {
        if (slope[j] == 0) continue;
        const double both = change(moved(moved(centre, i, kStep), j, kStep)).log_ratio;
        if (std::isfinite(both))
          curvature(i, j) = curvature(j, i) =
              (above[i] + above[j] - both - middle) / (kStep * kStep);
      }
    }
    const Vector step = symmetric_spectrum(curvature).map([](double value) {
      return 1 / (std::abs(value) + 1e-8);
    }) * slope;
    return (1 / std::max(1.0, norm(step))) * step;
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
    const Reweighting::Change there = change(trial);
    if (there.efficiency < kSettledEfficiency ||
        there.log_ratio < here_.log_ratio - kNegligibleGain)
      return;
    point = trial;
    here_ = there;
  }

  const Box& box_;
  const Reweighting& sample_;
  Reweighting::Way way_;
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

/// Rough evidences along one coordinate, which moves to the best of them.
CandidateResult::Profile scan(const Box& box, const CandidatePtr& candidate, size_t i,
                              const Context& context, Vector& point) {
  const size_t intervals = context.thrifty ? 4 : 10;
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
  const Findings findings = run_auto(trials, with_targets(context, 0.06, 0, "scan", i));
  double best = -kInfinity;
  for (size_t k = 0; k < trials.size(); ++k) {
    const double evidence = findings.inferences[k].log_evidence.value_or(Estimate{}).value;
    if (!std::isfinite(evidence)) continue;
    profile.values.push_back(box.value(i, places[k]));
    profile.log_evidence.push_back(evidence);
    if (evidence > best) std::tie(best, point[i]) = std::pair{evidence, places[k]};
  }
  return profile;
}

bool climb_until_settled(const Box& box, const Context& context, Vector& point) {
  for (size_t round = 0; round < kMostSamples; ++round) {
    const CandidatePtr base = box.at(point);
    const Context own = with_targets(context, 0.05, context.thrifty ? 600 : 2000, "sample", round);
    const Inference inference = run_auto({base}, own).inferences[0];
    context.budget.require(1);
    if (inference.sample.parameters.cols() == 0) return false;
    const Reweighting sample(base, inference.sample, own.random.child("thin"));
    const Climb climb(box, sample, point);
    point = climb.point;
    if (climb.settled()) return !inference.flagged();
  }
  return false;
}

void warn_of_bounds(const Box& box, const Vector& point, Tuning& tuning) {
  std::vector<std::string> names;
  for (size_t i = 0; i < point.size(); ++i) {
    const Candidate::Tunable& tunable = tuning.candidate->tunables[i];
    names.push_back(fmt::format("'{}'", tunable.name));
    if (std::min(point[i], box.widths[i] - point[i]) > 1e-3 * box.widths[i]) continue;
    tuning.warnings.push_back(
        {"tuned-at-bound",
         fmt::format(
             "'{}' is tuned to the end of its range, {:.4g}; the evidence may be higher beyond it",
             tunable.name, tunable.value)});
  }
  tuning.warnings.push_back(
      {"tuned-on-same-data",
       fmt::format(
           "{} {} fitted to the same data, which flatters the evidence and narrows the posterior",
           fmt::join(names, ", "), names.size() > 1 ? "were" : "was")});
}

}  // namespace

Tuning tune(const CandidatePtr& candidate, const Context& context) {
  const Box box(candidate);
  Vector point = 0.5 * box.widths;
  Tuning tuning;
  try {
    for (size_t i = 0; i < point.size(); ++i)
      tuning.profiles.push_back(scan(box, candidate, i, context, point));
    if (!climb_until_settled(box, context, point)) {
      tuning.warnings.push_back({"tuning-unsettled",
                                 "the search for the tuned values did not settle; narrow their "
                                 "ranges, or compare a few values with 'each'",
                                 true});
    }
    if (point.size() > 1) tuning.profiles.clear();
    for (size_t i = 0; point.size() > 1 && !context.thrifty && i < point.size(); ++i) {
      Vector copy = point;
      tuning.profiles.push_back(scan(box, candidate, i, context, copy));
    }
  } catch (const Stopped& stop) {
    tuning.warnings.push_back(stopped_warning(stop));
  }
  tuning.candidate = box.at(point);
  warn_of_bounds(box, point, tuning);
  return tuning;
}

}  // namespace retrodict::impl
