#include "modes/multi_start.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

/// A Latin hypercube of roughly normal points, in mirrored pairs. Its tails are logistic, and
/// every fourth pair lies twice as far out, for modes that the prior does not expect.
Matrix scattered_normals(size_t dimension, size_t pairs, Random& random) {
  Matrix normals(dimension, 2 * pairs);
  for (size_t r = 0; r < dimension; ++r) {
    const Indices strata = random.permutation(pairs);
    for (size_t k = 0; k < pairs; ++k) {
      const double share = 0.5 * (strata[k] + random.uniform()) / pairs;
      const double size = std::log(1 / share - 1) * (k % 4 == 3 ? 1.2 : 0.6);
      normals(r, 2 * k) = std::min(size, 6.0) * ((random.bits() & 1) != 0 ? 1 : -1);
      normals(r, 2 * k + 1) = -normals(r, 2 * k);
    }
  }
  return normals;
}

/// Each point's squared distance to the nearest higher one: large at the top of another basin.
Vector isolation(const Matrix& points, const Vector& log_densities) {
  const Matrix products = transpose(points) * points;
  Vector nearest(log_densities.size(), kInfinity);
  for (size_t a = 0; a < log_densities.size(); ++a) {
    for (size_t b = 0; b < log_densities.size(); ++b) {
      if (log_densities[b] <= log_densities[a]) continue;
      nearest[a] = std::min(nearest[a], products(a, a) + products(b, b) - 2 * products(a, b));
    }
  }
  return nearest;
}

/// A few points that stand well above every peak's Gaussian: the highest, and those most above it.
Indices strays(const Matrix& points, const Vector& log_densities, const std::vector<Peak>& peaks) {
  constexpr size_t kEach = 4;
  Vector excess(log_densities.size(), kInfinity);
  for (const Peak& peak : peaks) {
    const Matrix white = solve_lower(peak.factor, shifted(points, -1.0 * peak.point));
    Vector above = log_densities - Vector(log_densities.size(), peak.log_density);
    for (size_t r = 0; r < white.rows(); ++r) {
      for (size_t c = 0; c < white.cols(); ++c) above[c] += 0.5 * white(r, c) * white(r, c);
    }
    for (size_t c = 0; c < above.size(); ++c) excess[c] = std::min(above[c], excess[c]);
  }
  Indices order;
  for (size_t c = 0; c < excess.size(); ++c) {
    if (log_densities[c] > -kInfinity && excess[c] > 3) order.push_back(c);
  }
  if (order.size() <= 2 * kEach) return order;
  std::ranges::stable_sort(order, std::greater(), [&](size_t c) { return log_densities[c]; });
  std::ranges::stable_sort(order.begin() + kEach, order.end(), std::greater(),
                           [&](size_t c) { return excess[c]; });
  order.resize(2 * kEach);
  return order;
}

/// Roughly what one step of one climb costs, in nanoseconds.
double step_cost(const ScaledObjective& objective) {
  const TargetTraits& traits = objective.traits();
  const double size = static_cast<double>(objective.dimension());
  if (!objective.offers_information()) return 1000 + 3 * traits.nanoseconds + 100 * size;
  return 2000 + traits.nanoseconds * (1 + size) +
         0.2 * size * size * (size + traits.information_rows);
}

size_t first_starts(const ScaledObjective& objective, const SearchOptions& options) {
  if (options.starts > 0) return options.starts;
  if (options.thrifty) return objective.gradient_cost() > 20 ? 4 : 8;
  const double wanted = options.effort * std::min(12.0 + 2 * objective.dimension(), 32.0);
  return static_cast<size_t>(std::clamp(4e6 / step_cost(objective), 8.0, wanted));
}

class Rounds {
 public:
  Rounds(const TargetPtr& target, const SearchOptions& options, const LocalRunRules& rules)
      : target_(target),
        options_(options),
        objective_(target),
        runs_(objective_, rules),
        most_evaluations_(rules.most_evaluations) {}

  ModeSet run(const Random& random) {
    ModeSet survey;
    try {
      const size_t first = first_starts(objective_, options_);
      const size_t given = add_given_starts();
      add_scattered_starts(first - std::min(first, given), random.child(0));
      runs_.run();
      const size_t allowance = further_allowance();
      if (options_.sweep) sweep(random.child("sweep"));
      for (size_t round = 1; wants_more(first) && !runs_.exhausted(); ++round) {
        if (objective_.spent() > allowance || started_ >= 512 || round > 12) break;
        add_scattered_starts(std::max<size_t>(started_ * 3 / 4, 4), random.child(round));
        runs_.run();
      }
      // What no start has reached is likely to weigh about as much as what only one has (Good and
      // Turing), given enough starts.
      const Tally found = tally();
      survey.saturated =
          (found.lone == 0 || (started_ >= 32 && found.lone_weight < 0.005)) && !rugged();
    } catch (const Stopped& stop) {
      if (runs_.peaks().empty() && best_seen_.point.empty()) throw;
      survey.stopped = stop;
      survey.saturated = false;
    }
    survey.peaks = runs_.peaks();
    if (survey.peaks.empty() && !best_seen_.point.empty()) survey.peaks.push_back(best_seen_);
    for (Peak& peak : survey.peaks) {
      peak.point = objective_.to_target(peak.point);
      peak.factor = objective_.to_target(std::move(peak.factor));
      peak.log_mass =
          peak.log_density + 0.5 * peak.point.size() * kLogTwoPi + log_diagonal(peak.factor);
    }
    return survey;
  }

 private:
  size_t add_given_starts() {
    const std::optional<Vector>& start = target_->traits().start;
    if (start) runs_.add_start(objective_.from_target(Matrix::repeat(*start)).values(), true);
    const Matrix further = objective_.from_target(options_.also_from);
    for (size_t c = 0; c < further.cols(); ++c) runs_.add_start(further.column(c));
    started_ = start ? 1 : 0;
    return started_;
  }

  /// Screens a few times `count` points. Half of the starts are taken as they come, since a
  /// narrow peak's basin may lie low. The others are the highest and, at first, the most isolated.
  void add_scattered_starts(size_t count, Random random) {
    if (count == 0) return;
    const bool barren = started_ > 1 && runs_.peaks().empty();
    const size_t each = (options_.thrifty ? 1 : 2) * (barren ? 4 : 1);
    const size_t room = most_evaluations_ - std::min(most_evaluations_, objective_.spent());
    const size_t pairs = std::clamp<size_t>(room / 8, 1, each * count);
    Matrix normals = scattered_normals(objective_.dimension(), pairs, random);
    if (started_ <= 1) normals.append_columns(Matrix(normals.rows(), 1));  // the prior's centre
    const Matrix points = objective_.from_target(target_->from_normal(normals));
    const Vector log_densities = objective_.log_densities(points);

    Indices order;
    for (size_t c = 0; c < points.cols(); ++c) {
      if (log_densities[c] > -kInfinity) order.push_back(c);
    }
    const size_t unsorted = std::min(order.size(), count / 4 * 2);
    std::stable_sort(order.begin() + unsorted, order.end(),
                     [&](size_t a, size_t b) { return log_densities[a] > log_densities[b]; });
    if (started_ <= 1 && count <= 64) {
      const Vector apart = isolation(normals, log_densities);
      const size_t highest = std::min(order.size(), unsorted + (count + 3) / 4);
      std::stable_sort(order.begin() + highest, order.end(),
                       [&](size_t a, size_t b) { return apart[a] > apart[b]; });
    }
    order.resize(std::min(order.size(), count));
    for (size_t c : order) {
      runs_.add_start(points.column(c));
      if (log_densities[c] > best_seen_.log_density) note_best(points.column(c), log_densities[c]);
    }
    started_ += count;
  }

  /// A basin can be far too small for any start to fall in. But a point in it is higher than the
  /// known peaks explain, and one evaluation shows that.
  void sweep(Random random) {
    constexpr double kNanoseconds = 3e6;
    constexpr size_t kMostPeaks = 32;
    const std::vector<Peak>& peaks = runs_.peaks();
    const size_t size = objective_.dimension();
    const double each = objective_.traits().nanoseconds + size * (40 + 0.1 * size * peaks.size());
    const size_t room = most_evaluations_ - std::min(most_evaluations_, objective_.spent());
    const size_t count = std::min({size_t(kNanoseconds / each), room / 8, size_t(3000)});
    if (count < 100 || peaks.empty() || peaks.size() > kMostPeaks) return;
    Matrix normals = random.normals(size, count);
    for (size_t r = 0; r < size; ++r) {
      for (size_t c = 0; c < count; ++c)
        normals(r, c) =
            std::clamp(normals(r, c) * std::array{1.0, 0.4, 1.0, 2.5}[c % 4], -8.0, 8.0);
    }
    const Matrix points = objective_.from_target(target_->from_normal(normals));
    for (const size_t c : strays(points, objective_.log_densities(points), peaks))
      runs_.add_start(points.column(c));
    runs_.run();
  }

  void note_best(Vector point, double log_density) {
    best_seen_.factor = Matrix::identity(point.size());
    best_seen_.point = std::move(point);
    best_seen_.log_density = log_density;
    best_seen_.converged = false;
  }

  /// The model runs after which no further round begins.
  size_t further_allowance() const {
    const size_t spent = objective_.spent();
    if (options_.thrifty) return std::max<size_t>(6 * spent, 3000);
    const auto affordable = static_cast<size_t>(std::min(2e8 / step_cost(objective_), 1e4));
    return std::max(4 * spent, affordable);
  }

  struct Tally {
    size_t weighty = 0;      ///< separate peaks that matter
    size_t lone = 0;         ///< those of them that only one start has reached
    double lone_weight = 0;  ///< their mass, over the best peak's
  };
  Tally tally() const {
    const std::vector<Peak>& peaks = runs_.peaks();
    Tally tally;
    for (auto peak = peaks.begin(); peak != peaks.end(); ++peak) {
      if (runs_.worth(*peak) < runs_.worth(peaks.front()) - 7) break;
      // Climbs that stall along one edge or kink end at many points of the same peak.
      const auto shares_peak = [&](const Peak& other) {
        return norm(solve_lower(other.factor, peak->point - other.point)) <
               3 + std::sqrt(peak->point.size());
      };
      if (!peak->converged && std::any_of(peaks.begin(), peak, shares_peak)) continue;
      ++tally.weighty;
      const bool joined = !peak->converged && std::any_of(peak + 1, peaks.end(), shares_peak);
      if (peak->arrivals > 1 || joined || started_ <= 1) continue;
      ++tally.lone;
      tally.lone_weight += std::exp(runs_.worth(*peak) - runs_.worth(peaks.front()));
    }
    return tally;
  }

  /// Most climbs have gone each its own way, so a few agreeing on the best peak prove little.
  bool rugged() const {
    const std::vector<Peak>& peaks = runs_.peaks();
    if (peaks.empty() || !peaks.front().converged || peaks.front().arrivals >= 4) return false;
    const auto alone = std::ranges::count_if(
        peaks, [](const Peak& peak) { return peak.converged && peak.arrivals == 1; });
    return alone >= 3 && 5 * static_cast<size_t>(alone) > started_;
  }

  bool wants_more(size_t first) const {
    if (runs_.peaks().empty()) return started_ < 8 * first;
    const Tally found = tally();
    if (found.lone > 0 || rugged()) return true;
    if (options_.starts > 0 || found.weighty < 2) return false;
    // After n starts have found k peaks, unseen basins are expected to cover k (k + 1) / n² of
    // the prior (Boender and Rinnooy Kan).
    const size_t odds = options_.thrifty && found.weighty == 2 ? 32 : 128;
    return odds * found.weighty * (found.weighty + 1) > started_ * started_;
  }

  TargetPtr target_;
  const SearchOptions& options_;
  ScaledObjective objective_;
  LocalRuns runs_;
  size_t most_evaluations_;
  size_t started_ = 0;
  Peak best_seen_;
};

}  // namespace

LocalRunRules local_run_rules(const TargetTraits& traits, const SearchOptions& options) {
  LocalRunRules rules;
  rules.tolerance = traits.exact_gradient ? 1e-10 : kNegligibleGain;
  rules.patience = (options.thrifty ? 3 : 6) * (traits.has_information ? 1 : 2);
  rules.most_steps = (options.thrifty ? 90 : 200) + 3 * std::min<size_t>(traits.names.size(), 500);
  rules.most_evaluations = options.most_evaluations;
  return rules;
}

ModeSet multi_start(const TargetPtr& target, const SearchOptions& options,
                    const LocalRunRules& rules, const Random& random) {
  if (target->dimension() > 0) return Rounds(target, options, rules).run(random);
  const Evaluation only = target->evaluate(Matrix(0, 1));
  Peak peak;
  peak.log_mass = peak.log_density = only.log_likelihood[0] + only.log_prior[0];
  return peak.log_mass > -kInfinity ? ModeSet{{peak}} : ModeSet{};
}

}  // namespace retrodict::impl
