#include "modes/search.h"

#include "core/linalg.h"
#include "modes/multi_start.h"

namespace retrodict::impl {
namespace {

Matrix carried(const Matrix& points, const Target& from, const Target& to) {
  if (points.cols() == 0) return {};
  return to.from_parameters(from.to_parameters(points).points).points;
}

/// Which coordinates remove a funnel depends on what the data say near the posterior, and finding
/// that needs coordinates with no funnel. So a short search is made in a first guess at them.
/// Gives null for a prior with no funnel; otherwise moves `options` into the new coordinates.
TargetPtr without_funnel(const Target& target, SearchOptions& options, const Random& random) {
  const TargetTraits& traits = target.traits();
  TargetPtr guess = target.partially_noncentred(traits.start.value_or(traits.centre));
  if (!guess) return nullptr;

  SearchOptions scouting{.thrifty = true, .starts = 3};
  scouting.also_from = carried(options.also_from, target, *guess);
  scouting.most_evaluations = options.most_evaluations / 4;
  options.most_evaluations -= scouting.most_evaluations;
  LocalRunRules rules = local_run_rules(traits, scouting);
  rules.tolerance = 0.01;
  rules.measure = false;
  const ModeSet scouted = multi_start(guess, scouting, rules, random);

  TargetPtr better;
  if (!scouted.peaks.empty() && !scouted.stopped) {
    const Matrix top = carried(Matrix::repeat(scouted.peaks.front().point), *guess, target);
    if (all_finite(top.values())) {
      better = target.partially_noncentred(top.values());
      options.also_from.append_columns(top);
    }
  }
  if (!better) better = guess;
  options.also_from = carried(options.also_from, target, *better);
  return better;
}

}  // namespace

Search find_modes(const TargetPtr& target, const SearchOptions& options, Budget& budget,
                  Random random) {
  SearchOptions chosen = options;
  chosen.most_evaluations =
      std::min(options.most_evaluations, std::max<size_t>(budget.remaining(), 1));
  Search search{target};
  if (options.recentre && target->dimension() > 0) {
    if (TargetPtr better = without_funnel(*target, chosen, random.child("scout"))) {
      search.target = std::move(better);
    }
  }
  const ModeSet survey =
      multi_start(search.target, chosen, local_run_rules(target->traits(), chosen), random);
  search.modes.assign(survey.peaks.begin(), survey.peaks.end());
  search.saturated = survey.saturated;
  return search;
}

}  // namespace retrodict::impl
