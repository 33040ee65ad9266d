#include "reductions/groups/shared_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "modes/heavy_modes.h"
#include "modes/laplace_fit.h"
#include "modes/multi_start.h"
#include "reductions/groups/policy.h"

namespace retrodict::impl::groups {
namespace {

/// Nearly all of a vague prior lies where the model saturates, and its centre may too. This start
/// has such coordinates at 0, where spreads are 1. Empty if that is the centre, near enough.
Matrix moderate_start(const TargetTraits& traits) {
  constexpr double kVagueScale = 3, kMostScore = 2;
  Vector point = traits.centre;
  for (size_t i = 0; i < point.size(); ++i) {
    if (traits.scale[i] > kVagueScale && std::abs(point[i]) < kMostScore * traits.scale[i])
      point[i] = 0;
  }
  return norm(point - traits.centre) > 1 ? Matrix::repeat(point) : Matrix();
}

bool holds(const Mode& mode, const Vector& point) {
  return mode.distance(point) < 2 + std::sqrt(point.size());
}

/// Joins each mode to a better one whose fit holds it. The two may differ only in the mode that one
/// group has taken.
void merge_neighbours(std::vector<Mode>& modes) {
  std::ranges::stable_sort(modes, std::greater(), &Mode::log_mass);
  std::vector<Mode> kept;
  for (Mode& mode : modes) {
    const auto holder =
        std::ranges::find_if(kept, [&](const Mode& better) { return holds(better, mode.point); });
    holder == kept.end() ? kept.push_back(std::move(mode)) : holder->take_in(mode);
  }
  modes = std::move(kept);
}

/// False if the run comes to one of the `tops`, or gains too slowly ever to matter beside them.
bool climb_as_rival(Stepper& run, ScaledObjective& objective, const std::vector<Mode>& tops) {
  constexpr size_t kStretch = 5, kStretchesAhead = 3;
  constexpr double kNegligibleDepth = 16;  // a share of 1e-7 at the same width
  double least = -kInfinity, before = run.here().log_density;
  for (const Mode& top : tops) least = std::max(least, top.log_density - kNegligibleDepth);
  for (size_t step = 1; step <= kMostSearchSteps && run.status() == Stepper::Status::climbing;
       ++step) {
    const Vector point = objective.to_target(run.here().point);
    if (std::ranges::any_of(tops, [&](const Mode& top) { return holds(top, point); })) return false;
    run.tell(objective.probe({run.ask()})[0]);
    if (step % kStretch > 0) continue;
    const double height = run.here().log_density;
    if (height + kStretchesAhead * (height - std::exchange(before, height)) < least) return false;
  }
  return run.here().log_density > least;
}

}  // namespace

Search search_shared(const TargetPtr& approximation, size_t starts, size_t stride, Matrix given,
                     const Random& random) {
  const TargetTraits& traits = approximation->traits();
  given.append_columns(moderate_start(traits));
  const bool rugged = !traits.structure.rugged.empty();
  const SearchOptions options{.policy = search_policy(true),
                              .starts = starts,
                              .scans = rugged ? Scans::on_trouble : Scans::never,
                              .also_from = given};
  LocalRunRules rules = local_run_rules(traits, options);
  // A sample's top is itself some way from that of all the groups.
  rules.tolerance = stride > 1 ? kScoutingTolerance * stride : kSearchTolerance;
  rules.most_steps = stride > 1 ? kMostScoutingSteps : kMostSearchSteps;
  if (!rugged) rules.policy.most_scanned_axes = 0;  // as on a kink, runs that share a hill are one
  Search search = multi_start(approximation, options, rules, random);
  search.starts += given.cols();
  if (!rugged) merge_neighbours(search.modes);
  return search;
}

// Two modes' difference varies by a few units from group to group, and a sample's sum is scaled up.
void keep_rivals(Search& search, size_t stride, size_t groups) {
  constexpr double kSpreadPerGroup = 3;
  const double least =
      search.modes[0].log_density - kSpreadPerGroup * std::sqrt(1.0 * stride * groups);
  std::erase_if(search.modes, [&](const Mode& mode) { return mode.log_density < least; });
  search.modes.resize(std::min(search.modes.size(), kMostAnchoredModes));
}

void join_by_ridges(const Target& exact, Search& search) {
  constexpr size_t kBetween = 5;
  constexpr double kLeastValley = 0.7;  // of the log density, and well above the rule's noise
  std::vector<Mode>& modes = search.modes;
  const auto heights_at = [&](const std::vector<Vector>& points) {
    const Evaluation found = exact.evaluate(Matrix::from_columns(points));
    return found.log_likelihood + found.log_prior;
  };
  if (modes.size() > 1 && exact.traits().structure.rugged.empty()) {
    const size_t heavy = heavy_modes(search, modes.size()).components.size();
    std::vector<Vector> tops;
    for (size_t k = 0; k < heavy; ++k) tops.push_back(modes[k].point);
    const Vector heights = heights_at(tops);
    const size_t best = std::ranges::max_element(heights) - heights.begin();
    std::vector<Mode> kept{modes[best]};
    kept[0].log_mass = modes[0].log_mass;
    for (size_t k = 0; k < heavy; ++k) {
      if (k == best) continue;
      std::vector<Vector> way;
      for (size_t j = 1; j <= kBetween; ++j)
        way.push_back(tops[k] + j / (kBetween + 1.0) * (tops[best] - tops[k]));
      if (!(std::ranges::min(heights_at(way)) > heights[k] - kLeastValley))
        kept.push_back(modes[k]);
    }
    if (kept.size() > 1 && kept.size() == heavy) return;
    modes = std::move(kept);
  }
  if (modes.size() > 1 || !exact.traits().structure.rugged.empty()) return;
  search.saturated = true;
  // So few starts say nothing of it; else it is Boender and Rinnooy Kan's, for one mode.
  const double starts = search.starts;
  search.unsearched =
      starts < kLeastStarts ? kNaN : std::fmin(search.unsearched, 2 / (starts * (starts - 1)));
}

Search climb_again(const TargetPtr& approximation, Search search) {
  ScaledObjective objective(approximation);
  Vector shrink = objective.scale();
  for (double& scale : shrink) scale = 1 / scale;
  std::vector<Mode> tops;
  for (Mode& mode : search.modes) {
    Probe start =
        objective.probe({{objective.from_target(Matrix::repeat(mode.point)).values()}})[0];
    if (!start.has_slope()) continue;
    const Matrix precision = mode.covariance.scaled(shrink).solve(Matrix::identity(shrink.size()));
    const auto run =
        lbfgs(std::move(start), cholesky(precision).value_or(Matrix()), kSearchTolerance);
    if (!climb_as_rival(*run, objective, tops)) continue;
    mode.point = run->here().point;
    mode.log_density = run->here().log_density;
    mode.covariance = measured_fit(*run, false, objective).covariance;
    tops.push_back(to_target(mode, objective));
  }
  merge_neighbours(tops);
  search.modes = std::move(tops);
  return search;
}

}  // namespace retrodict::impl::groups
