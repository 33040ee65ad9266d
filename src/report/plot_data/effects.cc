#include "report/plot_data/effects.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "problem/draws.h"
#include "problem/elements.h"
#include "problem/populations.h"

namespace retrodict::impl {
namespace {

constexpr size_t kFewestGroups = 5, kMostGroupsDrawn = 300;
constexpr size_t kFewestDraws = 32, kMostDraws = 200, kMostEffectValues = 300'000;

/// 1 − sd(the groups' posterior means) / sd(their effects), of departures from the population's
/// centre. It needs no population variance, which may be infinite.
double shrinkage_of(const Matrix& departures, const Vector& means) {
  const double groups = departures.rows(), draws = departures.cols();
  const auto scatter = [&](const Vector& values) {
    return dot(values, values) - std::pow(sum(values), 2) / groups;
  };
  double whole = 0;
  for (size_t c = 0; c < departures.cols(); ++c)
    whole += scatter(departures.columns(c, 1).values()) / draws;
  // A mean of few draws keeps a share of their own scatter.
  const double between = (draws * scatter(means) - whole) / (draws - 1);
  return 1 - std::sqrt(std::clamp(between / whole, 0.0, 1.0));
}

EffectPlot effect_plot(const Population& population, const Matrix& draws,
                       const std::vector<Quantity>& posterior) {
  EffectPlot plot{.name = population.name, .groups = population.groups};
  Indices ranked = population.elements;
  std::erase_if(ranked, [&](size_t row) { return !std::isfinite(posterior[row].q50); });
  std::ranges::stable_sort(ranked, {}, [&](size_t row) { return posterior[row].q50; });
  for (const size_t row : ranked)
    plot.ranked.add(posterior[row].q05, posterior[row].q50, posterior[row].q95);

  Matrix departures = -1.0 * population.centres;
  for (size_t g = 0; g < departures.rows(); ++g) {
    for (size_t c = 0; c < departures.cols(); ++c)
      departures(g, c) += draws(population.elements[g], c);
    plot.mean_departures.push_back(sum(departures.row(g)) / departures.cols());
  }
  plot.shrinkage = shrinkage_of(departures, plot.mean_departures);
  plot.fresh = population.fresh.values();
  plot.fresh_departures = plot.fresh - population.centres.values();
  return plot;
}

}  // namespace

std::vector<EffectPlot> effect_plots(const Candidate& candidate, const CandidateResult& found,
                                     Random random, const Budget& limit) {
  const size_t dimension = found.parameters.size();
  if (found.draws.values.cols() < kFewestDraws || dimension < kFewestGroups) return {};
  const Model& model = *candidate.model();
  const Matrix parameters =
      posterior_draws(found, std::clamp(kMostEffectValues / dimension, kFewestDraws, kMostDraws));
  const std::vector<Population> populations =
      populations_of(model, parameters, kFewestGroups, kMostGroupsDrawn, random, limit);
  if (populations.empty()) return {};
  const Matrix draws = all_elements(model, parameters).values;
  std::vector<EffectPlot> plots;
  for (const Population& population : populations) {
    EffectPlot plot = effect_plot(population, draws, found.posterior);
    if (!plot.ranked.q50.empty() && std::isfinite(plot.shrinkage)) plots.push_back(std::move(plot));
  }
  return plots;
}

}  // namespace retrodict::impl
