#include "modes/starts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/linalg.h"
#include "modes/line_scan.h"

namespace retrodict::impl {
namespace {

/// A Latin hypercube of roughly normal points, in mirrored pairs. Its tails are logistic, and
/// every fourth pair lies twice as far out, for modes that the prior does not expect.
Matrix scattered_normals(size_t dimension, size_t pairs, Random& random) {
  constexpr double kLogisticScale = 0.6;  // matches a standard normal's quartiles
  constexpr double kFarthest = 6;
  Matrix normals(dimension, 2 * pairs);
  for (size_t r = 0; r < dimension; ++r) {
    const Indices strata = random.permutation(pairs);
    for (size_t k = 0; k < pairs; ++k) {
      const double share = 0.5 * (strata[k] + random.uniform()) / pairs;
      const double size = std::log(1 / share - 1) * kLogisticScale * (k % 4 == 3 ? 2 : 1);
      normals(r, 2 * k) = std::min(size, kFarthest) * ((random.bits() & 1) != 0 ? 1 : -1);
      normals(r, 2 * k + 1) = -normals(r, 2 * k);
    }
  }
  return normals;
}

/// Each point's squared distance to the nearest higher one: large at the top of another basin.
Vector isolation(const Matrix& points, const Vector& log_densities) {
  const Matrix products = transpose(points) * points;
  Vector nearest(log_densities.size(), kInfinity);
  for (size_t a = 0; a < nearest.size(); ++a) {
    for (size_t b = 0; b < nearest.size(); ++b) {
      if (log_densities[b] <= log_densities[a]) continue;
      nearest[a] = std::min(nearest[a], products(a, a) + products(b, b) - 2 * products(a, b));
    }
  }
  return nearest;
}

Indices positions_above(const Vector& values, double least) {
  Indices order;
  for (size_t c = 0; c < values.size(); ++c) {
    if (values[c] > least) order.push_back(c);
  }
  return order;
}

/// Sorts all but the first `held` positions, by falling key.
void sort_rest(Indices& order, size_t held, const Vector& keys) {
  std::ranges::stable_sort(order.begin() + std::min(held, order.size()), order.end(),
                           std::greater(), [&](size_t c) { return keys[c]; });
}

/// Values of the flat parameters near the data's own scales, or at any order of magnitude.
Matrix magnitude_points(const Target& target, size_t count, Random& random) {
  constexpr double kHintedShare = 0.8;
  constexpr double kLeastDecade = -6, kMostDecade = 8;
  constexpr double kNegativeShare = 0.25;  // models are mostly written for positive values
  const TargetTraits& traits = target.traits();
  const Vector& hints = traits.structure.magnitudes;
  Matrix values =
      target.to_parameters(target.from_normal(random.normals(target.dimension(), count))).points;
  for (const size_t i : traits.structure.unstarted) {
    for (double& value : values.row(i)) {
      const double size =
          !hints.empty() && random.uniform() < kHintedShare
              ? hints[random.below(hints.size())] * std::exp(random.normal() * random.uniform())
              : std::pow(10.0, std::lerp(kLeastDecade, kMostDecade, random.uniform()));
      value = std::isfinite(traits.lower[i])      ? traits.lower[i] + size
              : std::isfinite(traits.upper[i])    ? traits.upper[i] - size
              : random.uniform() < kNegativeShare ? -size
                                                  : size;
    }
  }
  for (const Indices& run : traits.structure.increasing) {
    for (size_t p = 0; p < count; ++p) {
      Vector sorted = pick(values.column(p), run);
      std::ranges::sort(sorted, [](double a, double b) { return std::strong_order(a, b) < 0; });
      for (size_t k = 0; k < run.size(); ++k) values(run[k], p) = sorted[k];
    }
  }
  return target.from_parameters(values).points;
}

}  // namespace

Matrix scattered_starts(ScaledObjective& objective, size_t count, size_t pairs, bool first,
                        Mode& best, Random random) {
  constexpr size_t kMostIsolated = 64;  // isolation costs the square of the points
  Matrix normals = scattered_normals(objective.dimension(), pairs, random);
  if (first) normals.append_columns(Matrix(normals.rows(), 1));  // the prior's centre
  const Matrix points = objective.from_normal(normals);
  const Vector log_densities = objective.log_densities(points);
  Indices order = positions_above(log_densities, -kInfinity);
  const size_t unsorted = count / 4 * 2;
  sort_rest(order, unsorted, log_densities);
  if (first && count <= kMostIsolated)
    sort_rest(order, unsorted + (count + 3) / 4, isolation(normals, log_densities));
  order.resize(std::min(order.size(), count));
  for (const size_t c : order) {
    if (log_densities[c] > best.log_density) best = {points.column(c), log_densities[c]};
  }
  return points.columns(order);
}

Vector excess_over(const std::vector<Mode>& modes, const Matrix& points,
                   const Vector& log_densities) {
  Vector excess(log_densities.size(), kInfinity);
  for (const Mode& mode : modes) {
    const Matrix white = mode.covariance.whiten(shifted(points, -1.0 * mode.point));
    Vector above = log_densities - Vector(excess.size(), mode.log_density);
    for (size_t r = 0; r < white.rows(); ++r) {
      for (size_t c = 0; c < white.cols(); ++c) above[c] += 0.5 * white(r, c) * white(r, c);
    }
    for (size_t c = 0; c < above.size(); ++c) excess[c] = std::min(above[c], excess[c]);
  }
  return excess;
}

Matrix unexplained_points(ScaledObjective& objective, const std::vector<Mode>& modes, size_t count,
                          Random random) {
  constexpr size_t kEach = 4;  // of the highest, and of those most above the fits
  constexpr double kLeastExcess = 3;
  constexpr std::array kSpreads{1.0, 0.4, 1.0, 2.5};  // the prior's bulk, centre and tails
  constexpr double kFarthest = 8;
  Matrix normals = random.normals(objective.dimension(), count);
  for (size_t r = 0; r < normals.rows(); ++r) {
    for (size_t c = 0; c < count; ++c)
      normals(r, c) =
          std::clamp(normals(r, c) * kSpreads[c % kSpreads.size()], -kFarthest, kFarthest);
  }
  const Matrix points = objective.from_normal(normals);
  const Vector log_densities = objective.log_densities(points);
  const Vector excess = excess_over(modes, points, log_densities);
  Indices order = positions_above(excess, kLeastExcess);
  std::erase_if(order, [&](size_t c) { return log_densities[c] == -kInfinity; });
  sort_rest(order, 0, log_densities);
  sort_rest(order, kEach, excess);
  order.resize(std::min(order.size(), 2 * kEach));
  return points.columns(order);
}

Vector likelihood_optimum(ScaledObjective& objective, const Mode& from, LocalRunRules rules) {
  constexpr double kLeastGain = 0.01;  // of a step
  constexpr double kLeastDistance = 3;
  ScaledObjective likelihood(objective.target()->variant({.with_prior = false}), objective.scale());
  rules.tolerance = kLeastGain;
  rules.measure = false;
  // Far from the data, the Fisher information of heavy-tailed noise is far above its curvature.
  rules.scores = rules.scores && objective.traits().gaussian_noise;
  rules.most_steps = rules.policy.likelihood_steps;
  rules.most_evaluations -= std::min(rules.most_evaluations, objective.spent());
  const Vector end = LocalRuns(likelihood, rules).run_from(Matrix::repeat(from.point)).values();
  objective.count(likelihood.spent());
  return from.distance(end) > kLeastDistance ? end : Vector();
}

Vector scale_near(const TargetTraits& traits, const Vector& point) {
  Vector scale = traits.scale;
  for (const size_t i : traits.structure.unstarted) {
    const bool is_logarithm = std::isfinite(traits.lower[i]) || std::isfinite(traits.upper[i]);
    if (!is_logarithm && std::isnormal(point[i])) scale[i] = std::abs(point[i]);
  }
  return scale;
}

std::vector<Mode> optima_over_magnitudes(const TargetPtr& target, const LocalRunRules& rules,
                                         Random random) {
  constexpr size_t kScreenedPerStart = 40;
  const size_t starts = rules.policy.magnitude_starts;
  Matrix points = magnitude_points(
      *target, std::min(kScreenedPerStart * starts, rules.most_evaluations / 8 + 1), random);
  // With a wide enough noise any curve fits, so the curves are compared at one noise.
  Matrix screened = points;
  for (const size_t i : target->traits().structure.noise)
    std::ranges::fill(screened.row(i), points(i, 0));
  const Evaluation values = target->evaluate(screened);
  const Vector log_densities = values.log_likelihood + values.log_prior;
  Indices order = positions_above(log_densities, -kInfinity);
  sort_rest(order, starts / 3, log_densities);
  order.resize(std::min(order.size(), starts));

  std::vector<Mode> ends;
  LocalRunRules own = rules;
  own.measure = false;
  own.most_steps = rules.policy.most_steps;
  own.most_evaluations = rules.most_evaluations / (2 * starts) + 1;
  for (const size_t c : order) {
    ScaledObjective objective(target, scale_near(target->traits(), points.column(c)));
    LocalRuns runs(objective, own);
    runs.run_from(objective.from_target(points.columns(c, 1)));
    if (!runs.modes().empty()) ends.push_back(to_target(runs.modes().front(), objective));
  }
  std::ranges::stable_sort(ends, std::greater(), &Mode::log_density);
  return ends;
}

Indices start_gaps(const TargetTraits& traits) {
  constexpr double kRounding = 1e-9;
  Indices gaps;
  for (size_t j = 0; traits.start && j < traits.names.size(); ++j) {
    if (std::abs((*traits.start)[j] - traits.centre[j]) < kRounding * traits.scale[j])
      gaps.push_back(j);
  }
  return gaps.size() < traits.names.size() ? gaps : Indices();
}

Vector completed_start(ScaledObjective& objective, const Random& random) {
  Vector point = objective.from_target(Matrix::repeat(objective.traits().start.value())).values();
  for (const size_t axis : start_gaps(objective.traits())) {
    const Line line = scan_line(objective, point, axis, 1, 0, random.child(axis));
    const auto top = std::ranges::max_element(line.log_densities);
    if (top != line.log_densities.end()) point = line.point(top - line.log_densities.begin());
  }
  return point;
}

}  // namespace retrodict::impl
