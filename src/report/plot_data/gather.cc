#include "report/plot_data/gather.h"

#include <algorithm>

#include "core/grace.h"
#include "problem/draws.h"
#include "problem/elements.h"
#include "report/plot_data/effects.h"
#include "report/plot_data/fits.h"
#include "report/plot_data/observables.h"
#include "report/warnings.h"

namespace retrodict::impl {
namespace {

/// Throws Stopped, and leaves what it has done.
void fill_plot_data(const Problem& problem, const Result& result, const Budget& limit,
                    PlotData& plot_data) {
  constexpr size_t kPriorDraws = 256, kMostPriorValues = 200'000;
  const Random random = Random(result.seed).child("plots");
  plot_data = {std::vector<Matrix>(result.candidates.size()), result.selected.value_or(0)};
  if (result.candidates.empty()) return;

  Indices order = by_belief(result);
  order.resize(std::min(order.size(), kMostCandidatesDrawn));
  size_t values = 0;
  for (size_t index : order) {
    if (result.candidates[index].draws.values.empty() || values > kMostPriorValues) continue;
    const TargetPtr target = problem.candidates[index]->target();
    if (!target->traits().proper) continue;
    limit.require(0);
    const size_t count = target->dimension() > 50 ? kPriorDraws / 2 : kPriorDraws;
    const Matrix& penalised = result.candidates[index].prior_draws;
    const bool is_penalised = !target->traits().structure.penalised.empty();
    if (is_penalised && penalised.empty()) continue;
    const Matrix draws = is_penalised ? penalised.columns(0, count)
                                      : prior_draws(*target, count, random.child(index));
    plot_data.priors[index] = all_elements(*problem.candidates[index]->model(), draws).values;
    values += plot_data.priors[index].values().size();
  }
  const size_t shown = plot_data.fit_candidate;
  plot_data.effects = effect_plots(*problem.candidates[shown], result.candidates[shown],
                                   random.child("effects"), limit);
  plot_data.fits = observable_plots(problem, result, shown, random.child("fits"), limit);
  if (!plot_data.fits.empty()) return;
  plot_data.fits = fit_plots(problem, result, shown, random.child("fits"), limit);
}

}  // namespace

PlotData gather_plot_data(const Problem& problem, const Result& result) {
  PlotData plot_data;
  fill_plot_data(problem, result, Budget(), plot_data);
  return plot_data;
}

PlotData gather_plot_data_in_time(const Problem& problem, const Budget& budget, Result& result) {
  PlotData plot_data;
  try {
    fill_plot_data(problem, result, Grace(budget, kPlotGraceSeconds).limit(), plot_data);
  } catch (const Stopped&) {
    result.warnings.push_back(worded(note("cut-short", {}, "plots"), {}));
  }
  return plot_data;
}

}  // namespace retrodict::impl
