#include <fmt/core.h>

#include <algorithm>

#include "report/figures.h"
#include "report/findings.h"
#include "report/panel.h"
#include "report/smoothing.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostVectors = 8, kMostRivals = 4, kMostElementsDrawn = 600;

/// One candidate's summaries of a vector, at evenly spaced elements if it is very long.
struct VectorView {
  size_t candidate = 0, rank = 0;
  Vector index;
  Indices rows;  ///< in the candidate's posterior
  Band posterior, prior;
};

std::vector<VectorView> views_of(std::string_view stem, const Result& result,
                                 const PlotData& plot_data) {
  std::vector<VectorView> views;
  const Indices order = by_belief(result);
  for (size_t rank = 0; rank < order.size() && views.size() < kMostRivals; ++rank) {
    const auto& quantities = result.candidates[order[rank]].posterior;
    const auto groups = groups_of(quantities);
    const auto group = std::ranges::find(groups, stem, &QuantityGroup::stem);
    if (group == groups.end() || group->count <= kShortVector) continue;
    const bool first = views.empty();
    VectorView& view = views.emplace_back(VectorView{order[rank], rank});
    for (size_t i = 0; i < group->count; i += 1 + group->count / kMostElementsDrawn) {
      const size_t row = group->first + i;
      view.index.push_back(i + 1.0);
      view.rows.push_back(row);
      view.posterior.add(quantities[row].q05, quantities[row].q50, quantities[row].q95);
      if (first && view.candidate < plot_data.priors.size() &&
          row < plot_data.priors[view.candidate].rows()) {
        const Sketch prior(plot_data.priors[view.candidate].row(row));
        view.prior.add(prior.quantile(0.05), prior.quantile(0.5), prior.quantile(0.95));
      }
    }
  }
  return views;
}

Axis value_axis(std::string_view stem, const std::vector<VectorView>& views) {
  Axis axis{std::string(stem)};
  for (const VectorView& view : views) axis.cover(view.posterior.q05).cover(view.posterior.q95);
  // The prior joins the range only if that leaves the posterior easy to read.
  Axis wider = axis;
  wider.cover(views.front().prior.q05).cover(views.front().prior.q95);
  return (wider.high - wider.low < 2 * (axis.high - axis.low) ? wider : axis).pad();
}

double draw_vector_band(Canvas& canvas, double top, const Axis& values,
                        const std::vector<VectorView>& views) {
  const VectorView& best = views.front();
  const Box box{kAxisWidth, top + 6, kFigureWidth - kAxisWidth - 20, 260};
  Panel panel(canvas, box, Axis{"index", false, true}.cover(best.index).pad(0.01), values);
  panel.band(best.index, best.prior.q05, best.prior.q95, wash(kMuted, 0.14));
  panel.band(best.index, best.posterior.q05, best.posterior.q95, wash(colour_of(best.rank), 0.28));
  for (size_t v = views.size(); v-- > 0;) {
    panel.line(views[v].index, views[v].posterior.q50, {colour_of(views[v].rank), v ? 1.1 : 2.0});
  }
  panel.x_axis();
  panel.y_axis();
  return box.bottom();
}

double draw_vector_rows(Canvas& canvas, double top, const Axis& values,
                        const std::vector<VectorView>& views,
                        const std::vector<std::string>& labels) {
  const double left = std::max(label_margin(labels), kAxisWidth);
  const Box box{left, top + 2, kFigureWidth - left - 20, labels.size() * (13 + 6.0 * views.size())};
  Panel panel(canvas, box, values, row_axis(labels.size()));
  panel.x_grid();
  const Band& prior = views.front().prior;
  for (size_t i = 0; i < prior.q50.size(); ++i) {
    panel.band(std::array{prior.q05[i], prior.q95[i]}, Vector(2, -0.42 - i), Vector(2, 0.42 - i),
               wash(kMuted, 0.14));
  }
  for (size_t v = 0; v < views.size(); ++v) {
    const Band& band = views[v].posterior;
    const std::string_view colour = colour_of(views[v].rank);
    for (size_t i = 0; i < band.q50.size(); ++i) {
      const double y = 0.36 - 0.72 * (v + 0.5) / views.size() - i;
      panel.segment(band.q05[i], y, band.q95[i], y, {colour, 1.8});
      panel.dot(band.q50[i], y, {colour, 6});
    }
  }
  label_rows(canvas, box, labels);
  panel.x_axis();
  return box.bottom();
}

Figure vector_figure(size_t number, std::string_view stem, const std::vector<VectorView>& views,
                     const Result& result) {
  const VectorView& best = views.front();
  std::vector<std::string> labels;
  for (size_t row : best.rows) {
    labels.emplace_back(subscript_of(result.candidates[best.candidate].posterior[row].name));
  }
  const bool in_rows = labels.size() <= (labels.front() == "1" ? 12u : 40u);
  const bool several = result.candidates.size() > 1;

  std::vector<LegendKey> keys;
  for (const VectorView& view : views) {
    keys.push_back({several ? result.candidates[view.candidate].name : "posterior",
                    {colour_of(view.rank), 2}});
  }
  if (!best.prior.q50.empty()) {
    keys.push_back({"prior, 90%", wash(kMuted, 0.2), LegendKey::Mark::patch});
  }
  Canvas canvas(fmt::format("vector-{}", number));
  const double top = canvas.legend(keys, kAxisWidth);
  const Axis values = value_axis(stem, views);
  const double bottom = in_rows ? draw_vector_rows(canvas, top, values, views, labels)
                                : draw_vector_band(canvas, top, values, views);
  const std::string under = under_candidate(result, best.candidate);
  std::string caption =
      in_rows
          ? fmt::format("The elements of {}: posterior medians and 90% intervals.", stem)
          : fmt::format("{} along its index: posterior medians, and the 90% band{}.", stem, under);
  if (several && !best.prior.q50.empty()) caption += fmt::format(" The prior is that{}.", under);
  return canvas.finish(bottom + kAxisHeight, caption);
}

}  // namespace

Figures vector_figures(const Result& result, const PlotData& plot_data) {
  std::vector<std::string> mapped;
  Figures figures = field_figures(result, mapped);
  const size_t most = figures.size() + kMostVectors;
  for (const QuantityGroup& group : groups_of(result.posterior)) {
    if (group.count <= kShortVector || figures.size() == most ||
        std::ranges::count(mapped, group.stem) > 0)
      continue;
    const std::vector<VectorView> views = views_of(group.stem, result, plot_data);
    if (views.empty()) continue;
    figures.push_back(vector_figure(figures.size() + 1, group.stem, views, result));
  }
  return figures;
}

}  // namespace retrodict::impl
