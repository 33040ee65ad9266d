#include "modes/search.h"

#include <algorithm>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "modes/multi_start.h"
#include "modes/starts.h"
#include "modes/survey.h"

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

  SearchOptions scouting{.policy = search_policy(true), .starts = 3};
  scouting.for_chains = options.for_chains;
  scouting.also_from = carried(options.also_from, target, *guess);
  scouting.most_evaluations = options.most_evaluations / 4;
  options.most_evaluations -= scouting.most_evaluations;
  LocalRunRules rules = local_run_rules(traits, scouting);
  rules.tolerance = 0.01;
  rules.measure = false;
  if (!rules.scores) {  // L-BFGS knows no masses, and its rough ends would all pass for new modes
    rules.by_density = true;
    scouting.policy.most_starts = scouting.starts;
  }
  const Search scouted = multi_start(guess, scouting, rules, random);

  TargetPtr better;
  if (!scouted.modes.empty() && !scouted.stopped) {
    const Matrix top = carried(Matrix::repeat(scouted.modes.front().point), *guess, target);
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

double unseen_share(double modes, double starts) {
  return std::min(1.0, modes * (modes + 1) / (starts * starts));
}

double heaviest_new_share(const std::vector<Mode>& modes, const std::vector<Mode>& before) {
  constexpr double kLeastExcess = 2;  // runs that stall along one kink end at many points of a mode
  constexpr double kLeastShare = 1e-4;
  Vector log_masses;
  for (const Mode& mode : modes) log_masses.push_back(mode.log_mass);
  const Vector shares = normalised_weights(log_masses);
  double heaviest = 0;
  for (size_t k = 0; k < modes.size(); ++k) {
    const Mode& mode = modes[k];
    if (shares[k] < std::max(heaviest, kLeastShare) ||
        std::ranges::count(before, mode.point, &Mode::point) > 0)
      continue;
    if (excess_over(before, Matrix::repeat(mode.point), {mode.log_density})[0] > kLeastExcess)
      heaviest = shares[k];
  }
  return heaviest;
}

Search find_modes(const TargetPtr& target, const SearchOptions& options, Budget& budget,
                  Random random) {
  SearchOptions chosen = options;
  chosen.most_evaluations =
      std::min(options.most_evaluations, std::max<size_t>(budget.remaining(), 1));
  if (options.starts == 0 && is_sloppy(*target)) {
    const LocalRunRules rules = local_run_rules(target->traits(), chosen);
    if (auto surveyed = survey_modes(target, false, options, rules, random.child("survey")))
      return *surveyed;
  }
  TargetPtr searched = target;
  if (options.recentre && target->dimension() > 0) {
    if (TargetPtr better = without_funnel(*target, chosen, random.child("scout"))) {
      searched = std::move(better);
    }
  }
  return multi_start(searched, chosen, local_run_rules(target->traits(), chosen), random);
}

}  // namespace retrodict::impl
