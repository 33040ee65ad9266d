#include "modes/heavy_modes.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

// Far below what could matter, since a Laplace estimate of a mass can be out by a large factor.
constexpr double kLeastModeShare = 1e-6;
// Of one mode. Many lighter ones make a plateau, which the defensive draws find.
constexpr double kMostShareLeftOut = 0.002;

constexpr size_t kRays = 9;
constexpr double kRadiusStep = 1.4;
constexpr size_t kMostRadii = 24;
constexpr double kLeastValley = 2;    // in log mass: deeper than the noise of a median of rays
constexpr double kLogLeastBase = -7;  // of the base's mass over the peak's

/// The log mass per unit of log radius about a mode, up to a constant, at 1, kRadiusStep … times
/// its typical radius and as far as the prior reaches. Each is the median over a few rays.
Vector radial_profile(const Target& target, const Mode& mode, Random random) {
  const size_t dimension = mode.point.size();
  std::vector<Vector> directions;
  for (size_t r = 0; r < kRays; ++r) {
    const Vector normals = random.normals(dimension);
    directions.push_back(std::sqrt(dimension) / norm(normals) * normals);
  }
  const Matrix rays = mode.covariance.colour(Matrix::from_columns(directions));
  const double log_prior = target.log_prior(Matrix::repeat(mode.point))[0];
  Vector profile;
  for (size_t i = 0; i < kMostRadii; ++i) {
    const double log_volume = dimension * (i * std::log(kRadiusStep));
    const Matrix points = shifted(std::pow(kRadiusStep, i) * rays, mode.point);
    if (largest(target.log_prior(points)) + log_volume < log_prior - dimension - 10) break;
    const Evaluation evaluation = target.evaluate(points);
    Vector log_densities = evaluation.log_likelihood + evaluation.log_prior;
    std::ranges::nth_element(log_densities, log_densities.begin() + kRays / 2);
    profile.push_back(log_densities[kRays / 2] + log_volume);
  }
  return profile;
}

/// A narrow peak can stand on a broad base that holds more mass and has no top of its own, so that
/// no local run ends there. It shows as a second hump in the radial profile, beyond a valley.
std::optional<Mode> base_under(const Target& target, const Mode& peak, const Random& random) {
  const Vector profile = radial_profile(target, peak, random);
  std::optional<Mode> base;
  double valley = kInfinity;
  for (size_t i = 1; i < profile.size(); ++i) {
    valley = std::min(valley, profile[i]);
    const double log_mass = peak.log_mass + profile[i] - profile[0];
    const double least = base ? base->log_mass : peak.log_mass + kLogLeastBase;
    if (std::min(profile[0], profile[i]) < valley + kLeastValley || !(log_mass > least)) continue;
    base = Mode{.point = peak.point,
                .covariance = peak.covariance.scaled(std::pow(kRadiusStep, i)),
                .log_mass = log_mass};
  }
  return base;
}

}  // namespace

Search search_before_sampling(const TargetPtr& target, const Context& context, bool recentre) {
  return search_before_sampling(
      target,
      {.policy = search_policy(context.thrifty), .scans = Scans::on_trouble, .recentre = recentre},
      context);
}

Search search_before_sampling(const TargetPtr& target, SearchOptions options,
                              const Context& context) {
  options.thorough = true;
  Search search = find_modes(target, options, context.budget, context.random.child("search"));
  if (search.stopped || search.in_funnel || options.most_evaluations < 4 * kRays * kMostRadii)
    return search;
  // With several modes, a ray's second hump is more likely one of the others.
  if (!options.policy.seeks_broad_base || heavy_modes(search, 2).components.size() != 1)
    return search;
  if (auto base = base_under(*search.target, search.modes[0], context.random.child("rays"))) {
    search.modes.push_back(std::move(*base));
    std::ranges::stable_sort(search.modes, std::greater(), &Mode::log_mass);
  }
  return search;
}

HeavyModes heavy_modes(const Search& search, size_t most) {
  HeavyModes heavy;
  if (search.modes.empty()) {
    heavy.warnings.push_back(flag("no-mode-found"));
    return heavy;
  }
  Vector log_masses;
  for (const Mode& mode : search.modes) log_masses.push_back(mode.log_mass);
  const Vector shares = normalised_weights(log_masses);
  double left_out = 0;
  for (size_t i = 0; i < shares.size(); ++i) {
    if (i == 0 || (i < most && shares[i] >= kLeastModeShare)) {
      heavy.components.push_back({std::max(shares[i], kLeastModeShare), search.modes[i].point,
                                  search.modes[i].covariance});
    } else {
      left_out = std::max(left_out, shares[i]);
    }
  }
  if (search.unresolved) {
    heavy.warnings.push_back(
        flag("too-many-modes", {{"share", 100 * search.unsearched}}, "unresolved"));
  } else if (search.cut_short) {
    heavy.warnings.push_back(flag("too-many-modes", {}, "cut short"));
  } else if (!search.saturated || left_out > kMostShareLeftOut) {
    heavy.warnings.push_back(flag("too-many-modes", {{"found", 1.0 * search.modes.size()},
                                                     {"used", 1.0 * heavy.components.size()}}));
  }
  return heavy;
}

}  // namespace retrodict::impl
