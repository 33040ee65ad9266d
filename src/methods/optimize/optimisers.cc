#include "methods/optimize/optimisers.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/optimize/standard_errors.h"
#include "modes/multi_start.h"
#include "modes/survey.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostOptima = 20;

Vector log_densities_at(const Target& target, const Matrix& points) {
  const Evaluation found = target.evaluate(points);
  return found.log_likelihood + found.log_prior;
}

Vector parameters_at(const Target& target, const Vector& point) {
  return target.to_parameters(Matrix::repeat(point)).points.values();
}

/// Newton steps judged by the gradient, which resolves digits that the log_density cannot.
void polish(const Target& objective, Mode& mode) {
  Vector point = mode.point;
  double steepness = kInfinity;
  for (int pass = 0; pass < 8; ++pass) {
    const Evaluation found = objective.evaluate(Matrix::repeat(point), Target::Extra::gradient);
    const double log_density = found.log_likelihood[0] + found.log_prior[0];
    const Vector slope = mode.covariance.whiten_gradient(found.gradient.values());
    if (!(norm(slope) < 0.7 * steepness && log_density > mode.log_density - kNegligibleGain))
      return;
    steepness = norm(slope);
    mode.point = point;
    if (steepness < 1e-13) return;
    point = point + mode.covariance.colour(slope);
  }
}

/// How far rounding alone moves the log_density near a mode.
double log_density_noise(const Target& objective, const Mode& mode) {
  if (!objective.traits().exact_gradient) return kNegligibleGain;
  Matrix points = Matrix::repeat(mode.point, 6);
  for (size_t k = 0; k < points.values().size(); ++k) {
    points.values()[k] *= 1 + 2.3e-16 * (static_cast<double>(k % 5) - 2);
  }
  const auto [low, high] = std::ranges::minmax(log_densities_at(objective, points));
  return low > -kInfinity ? high - low : 0;
}

/// The parameters that lose nothing by going to one end of their range.
struct Ends {
  Indices free, bounded, unbounded;
};

/// Finds them, and moves the mode onto the bounds among those ends.
Ends move_to_ends(const Target& objective, Mode& mode) {
  const TargetTraits& traits = objective.traits();
  const size_t size = mode.point.size();
  Matrix pushed = Matrix::repeat(mode.point, 2 * size);
  for (size_t i = 0; i < size; ++i) {
    const double push =
        10 * std::max(traits.scale[i], 1.0) + std::abs(mode.point[i] - traits.centre[i]);
    pushed(i, 2 * i) += push;
    pushed(i, 2 * i + 1) -= push;
  }
  const Vector log_densities = log_densities_at(objective, pushed);
  const auto lossless = [&](size_t c) {
    const double gain = log_densities[c] - mode.log_density;
    return gain > -1e-7 * (1 + 1e-3 * std::abs(mode.log_density)) && gain < 0.1;
  };
  Ends ends;
  const Vector from = mode.point;
  for (size_t i = 0; i < size; ++i) {
    if (lossless(2 * i) == lossless(2 * i + 1)) {
      ends.free.push_back(i);
      continue;
    }
    const Vector far = pushed.column(lossless(2 * i) ? 2 * i : 2 * i + 1);
    const double start = parameters_at(objective, from)[i];
    const double middle = parameters_at(objective, 0.5 * (from + far))[i];
    const double end = parameters_at(objective, far)[i];
    const bool bounded =
        std::abs(end - middle) <= 0.1 * std::abs(middle - start) + 1e-15 * std::abs(start);
    (bounded ? ends.bounded : ends.unbounded).push_back(i);
    if (bounded) mode.point[i] = far[i];
  }
  return ends;
}

/// The share of a spread by which to take differences.
double difference_share(const Target& objective) {
  return objective.traits().exact_gradient ? 3e-4 : 0.05;
}

/// For each coordinate. On a limit the spread is boundless, so the prior's caps it.
Vector coordinate_steps(const Target& objective, const Mode& mode) {
  Vector steps = objective.traits().scale;
  for (size_t i = 0; i < steps.size(); ++i)
    steps[i] = difference_share(objective) * std::min(steps[i], mode.covariance.conditional_sd(i));
  return steps;
}

/// For each parameter, a small share of its spread with the others held.
Vector difference_steps(const Target& objective, const Mode& mode, const Vector& values) {
  const size_t size = values.size();
  const double share = difference_share(objective);
  Matrix nudged = Matrix::repeat(mode.point, size);
  for (size_t i = 0; i < size; ++i) nudged(i, i) += share * mode.covariance.conditional_sd(i);
  Vector steps = diagonal(objective.to_parameters(nudged).points) - values;
  for (double& step : steps) step = std::abs(step);
  return steps;
}

/// A mode in the user's own parameters, with what is known of it.
struct Examined {
  Optimum optimum;
  Ends ends;
  Uncertainty uncertainty;
};

class Optimiser {
 public:
  Optimiser(const Target& target, bool with_prior, const Context& context)
      : objective_(target.variant({.own_parameters = false, .with_prior = with_prior})),
        own_(target.variant({.own_parameters = true, .with_prior = with_prior})),
        with_prior_(with_prior),
        context_(context) {}

  Inference run() {
    result_.route = with_prior_ ? "map" : "mle";
    std::vector<Mode> modes;
    try {
      modes = find_optima();
      if (modes.empty()) {
        add(flag("no-optimum"));
        return result_;
      }
      context_.budget.report("standard errors", 0.9);
      report(modes);
    } catch (const Stopped& stop) {
      add(stopped_flag(stop));
      if (result_.warnings.back().code == "budget-spent")
        result_.warnings.back().cause =
            stop.reason == Stopped::Reason::time ? "optimiser time" : "optimiser";
      if (result_.optima.empty() && !modes.empty())
        result_.optima.push_back(unexamined(modes.front()));
    }
    return result_;
  }

 private:
  void add(Diagnostic diagnostic) { result_.warnings.push_back(std::move(diagnostic)); }
  const std::vector<std::string>& names() const { return objective_->traits().names; }

  std::vector<Mode> find_optima() {
    context_.options.allow_only({"starts", "max_steps", "marginal"});
    SearchOptions options{.policy = search_policy(context_.thrifty),
                          .starts = context_.options.count_or("starts", 0, 1, 100'000),
                          .most_evaluations = std::max<size_t>(context_.budget.remaining(), 1)};
    // A [start] says which optimum is meant, and `starts` how hard to look.
    const TargetTraits& traits = objective_->traits();
    if (traits.proper && !traits.start && options.starts == 0) options.scans = Scans::on_trouble;
    if (!with_prior_) options.policy.likelihood_steps = 0;
    LocalRunRules rules = local_run_rules(objective_->traits(), options);
    rules.by_density = true;
    rules.tolerance = objective_->traits().exact_gradient ? 1e-12 : 1e-6;
    rules.most_steps = context_.options.count_or("max_steps", 5 * rules.most_steps, 1, 10'000'000);
    context_.budget.report("climbing", 0);
    std::optional<Search> surveyed;
    if (!traits.start && is_sloppy(*objective_))
      surveyed =
          survey_modes(objective_, with_prior_, options, rules, context_.random.child("survey"));
    Search search = surveyed ? *surveyed : multi_start(objective_, options, rules, context_.random);
    saturated_ = search.saturated;
    was_reached_again_ = surveyed && saturated_;
    result_.unsearched = search.unsearched;
    stopped_ = search.stopped;
    return std::move(search.modes);
  }

  /// What is known of a point with no further model run.
  Optimum unexamined(const Mode& mode) const {
    const Vector values = parameters_at(*objective_, mode.point);
    const double log_prior = objective_->log_prior(Matrix::repeat(mode.point))[0];
    return {values,
            Vector(values.size(), kNaN),
            {},
            mode.log_density - log_prior,
            with_prior_ ? log_prior : kNaN};
  }

  /// With flat priors and no [start], the best optimum must have been reached twice. Where some
  /// starts ended lower, it must also be a plain one: on a ridge or a plateau a parameter may have
  /// run off.
  void judge_agreement(const std::vector<Mode>& modes, size_t equals, const Examined& examined) {
    const Indices& unstarted = objective_->traits().structure.unstarted;
    const std::vector<Vector>& levels = examined.uncertainty.level_directions;
    const auto is_idle = [](const Vector& direction) {
      return std::ranges::count(direction, 0.0) + 1 == std::ssize(direction);
    };
    const bool was_told = context_.options.find("starts") != nullptr;
    const bool agreed = modes[0].arrivals > 1 || equals > 1 || was_told;
    const bool is_plain =
        levels.empty() && modes[0].converged && (saturated_ || equals > 1 || was_told);
    const bool is_unanimous = modes.back().log_density > modes[0].log_density - 1;
    if (!unstarted.empty() && (!agreed || (!is_plain && !is_unanimous) || result_.flagged() ||
                               std::ranges::any_of(levels, is_idle)))
      add(flag("no-start", {{"names", pick(names(), unstarted)}}));
  }

  void report(std::vector<Mode>& modes) {
    if (stopped_) throw Stopped(stopped_->reason);
    const double least_equal =
        modes[0].log_density - 1e-4 - 4 * log_density_noise(*objective_, modes[0]);
    const auto equals_end = std::ranges::find_if(
        modes, [&](const Mode& mode) { return mode.log_density < least_equal; });
    const auto equals = static_cast<size_t>(equals_end - modes.begin());
    const auto started = std::find_if(modes.begin(), equals_end, std::mem_fn(&Mode::from_start));
    if (started != equals_end) std::rotate(modes.begin(), started, started + 1);

    const Examined best = examine(modes.front());
    result_.optima.push_back(best.optimum);
    judge(best);
    judge_agreement(modes, equals, best);
    // Along a level ridge, each start ends at another point of the same optimum.
    const bool ridge = !best.uncertainty.level_directions.empty() || !best.ends.unbounded.empty();
    size_t rivals = 0;
    size_t examined = 1;
    for (size_t k = 1; k < modes.size() && examined < (context_.thrifty ? 4 : kMostOptima); ++k) {
      if (k < equals ? ridge : !modes[k].converged) continue;
      const Examined other = examine(modes[k]);
      ++examined;
      if (!stands_apart(other)) continue;
      result_.optima.push_back(other.optimum);
      rivals += k < equals ? 1 : 0;
    }
    if (rivals > 0) {
      add(note("equal-optima", {{"count", rivals + 1.0}}, modes[0].from_start ? "start" : ""));
    }
    if (!saturated_ && !ridge && rivals == 0 && !modes[0].from_start) {
      add(note("more-optima", {{"method", result_.route}}));
    }
  }

  Examined examine(Mode mode) const {
    Examined found;
    if (mode.converged && objective_->traits().exact_gradient) polish(*objective_, mode);
    if (!mode.point.empty()) found.ends = move_to_ends(*objective_, mode);
    Vector values = parameters_at(*objective_, mode.point);
    const Evaluation here = objective_->evaluate(Matrix::repeat(mode.point));
    const TargetTraits& traits = objective_->traits();
    const bool on_joint_limit = std::ranges::any_of(found.ends.bounded, [&](size_t i) {
      return std::ranges::binary_search(traits.structure.constrained, i);
    });
    found.uncertainty = on_joint_limit
                            ? uncertainty_by_coordinates(*objective_, mode.point, found.ends.free,
                                                         coordinate_steps(*objective_, mode))
                            : uncertainty_at(*own_, values, found.ends.free,
                                             difference_steps(*objective_, mode, values));
    const Vector centre = parameters_at(*objective_, traits.centre);
    for (size_t i : found.ends.bounded) {
      for (double bound : {traits.lower[i], traits.upper[i]}) {
        if (std::abs(values[i] - bound) < 1e-3 * std::abs(centre[i] - bound)) values[i] = bound;
      }
    }
    found.optimum = {values, found.uncertainty.errors, found.uncertainty.covariance,
                     here.log_likelihood[0], with_prior_ ? here.log_prior[0] : kNaN};
    return found;
  }

  /// Whether it is a true optimum, not a level stretch, and is not listed yet.
  bool stands_apart(const Examined& other) const {
    const bool level = !other.uncertainty.level_directions.empty() || !other.ends.unbounded.empty();
    return !level && std::ranges::none_of(result_.optima, [&](const Optimum& known) {
      for (size_t i = 0; i < known.values.size(); ++i) {
        const double error = std::isnan(known.errors[i]) ? 0 : known.errors[i];
        if (std::abs(known.values[i] - other.optimum.values[i]) > 0.1 * error) return false;
      }
      return true;
    });
  }

  void judge(const Examined& best) {
    for (size_t i : best.ends.bounded) {
      add(note("optimum-at-bound", {{"name", names()[i]}, {"value", best.optimum.values[i]}},
               std::isnan(best.optimum.errors[i]) ? "" : "joint"));
    }
    for (size_t i : best.ends.unbounded) {
      add(flag("no-optimum", {{"name", names()[i]}}, "unbounded"));
    }
    const std::vector<Vector>& level = best.uncertainty.level_directions;
    for (size_t k = 0; k < std::min<size_t>(level.size(), 10); ++k) {
      add(not_identified_note(level[k], best.optimum.values, names()));
    }
    // Along a level valley, the slightest slope promises a gain that lies beyond the bounds.
    if (!was_reached_again_ && !(best.uncertainty.gain_left < 10 * kNegligibleGain))
      judge_rough_top(best);
  }

  /// The gradient does not vanish: this is a kink, an edge, or no optimum at all.
  void judge_rough_top(const Examined& best) {
    const Matrix& axes = best.uncertainty.axes;
    bool is_kink = !axes.empty(), at_edge = false;
    if (is_kink) {
      Random random = context_.random.child("probe");
      Matrix steps = Matrix::identity(axes.rows());
      steps.append_columns((1 / std::sqrt(axes.rows())) * random.normals(axes.rows(), 16));
      steps.append_columns(-1.0 * steps);
      steps = 0.03 * (transpose(axes) * steps);
      steps.append_columns(Matrix(steps.rows(), 1));
      const Vector log_densities = log_densities_at(*own_, shifted(steps, best.optimum.values));
      at_edge = std::ranges::min(log_densities) == -kInfinity;
      is_kink =
          !at_edge && std::ranges::max(log_densities) < log_densities.back() + kNegligibleGain;
    }
    if (is_kink) {
      add(note("optimum-at-kink"));
    } else {
      add(flag("not-converged", {{"method", result_.route}}, at_edge ? "edge" : ""));
    }
  }

  TargetPtr objective_, own_;
  bool with_prior_;
  const Context& context_;
  Inference result_;
  bool saturated_ = true;
  bool was_reached_again_ = false;  ///< several runs of a survey ended at the best height
  std::optional<Stopped> stopped_;
};

}  // namespace

Inference run_mle(const TargetPtr& target, const Context& context) {
  return Optimiser(*target, false, context).run();
}

Inference run_map(const TargetPtr& target, const Context& context) {
  return Optimiser(*target, true, context).run();
}

}  // namespace retrodict::impl
