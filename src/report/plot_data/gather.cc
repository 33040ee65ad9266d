#include "report/plot_data/gather.h"

#include <algorithm>

#include "problem/draws.h"
#include "report/plot_data/fits.h"

namespace retrodict::impl {

PlotData gather_plot_data(const Problem& problem, const Result& result) {
  constexpr size_t kPriorDraws = 256, kMostPriorValues = 200'000;
  const Random random = Random(result.seed).child("exhibits");
  PlotData plot_data{std::vector<Matrix>(result.candidates.size()), result.selected.value_or(0)};
  if (result.candidates.empty()) return plot_data;

  Indices order = by_belief(result);
  order.resize(std::min(order.size(), kMostCandidatesDrawn));
  size_t values = 0;
  for (size_t index : order) {
    if (result.candidates[index].draws.values.empty() || values > kMostPriorValues) continue;
    const TargetPtr target = problem.candidates[index]->target();
    if (!target->traits().proper) continue;
    const size_t count = target->dimension() > 50 ? kPriorDraws / 2 : kPriorDraws;
    plot_data.priors[index] = prior_draws(*target, count, random.child(index));
    values += plot_data.priors[index].values().size();
  }
  plot_data.fits = fit_plots(problem, result, plot_data.fit_candidate, random.child("fits"));
  return plot_data;
}

}  // namespace retrodict::impl
