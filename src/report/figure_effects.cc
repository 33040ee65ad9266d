#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/figures.h"
#include "report/panel.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr std::string_view kGroupColour = kPalette[0], kPopulationColour = kPalette[1];

/// The middles of `count` equal shares of the finite values.
Vector even_quantiles(Vector values, size_t count) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  Vector quantiles(count, kNaN);
  for (size_t i = 0; i < count && !values.empty(); ++i)
    quantiles[i] = values[(2 * i + 1) * values.size() / (2 * count)];
  return quantiles;
}

/// The groups in rising order, against the population's quantiles.
void draw_spread(Canvas& canvas, const Box& box, const EffectPlot& effect) {
  const Band& ranked = effect.ranked;
  const size_t count = ranked.q50.size();
  Vector places(count);
  for (size_t i = 0; i < count; ++i) places[i] = 100 * (i + 0.5) / count;
  Panel panel(canvas, box, {.label = "groups in order, %", .low = 0, .high = 100},
              Axis{effect.name}.cover(ranked.q05).cover(ranked.q95).pad());
  const double width = std::clamp(0.7 * box.width / count, 0.8, 3.0);
  panel.spans(places, ranked.q05, ranked.q95,
              {.stroke = kGroupColour, .width = width, .opacity = 0.35});
  panel.line(places, even_quantiles(effect.fresh, count), {kPopulationColour, 1.8});
  panel.dots(places, ranked.q50, {kGroupColour, 1.4 + 1.4 * width});
  panel.title(count < effect.groups
                  ? fmt::format("{} of {} groups", count, count_text(effect.groups))
                  : counted(count, "group"));
  panel.x_axis();
  panel.y_axis();
}

/// Each line joins a group's posterior mean to the population's quantile of the same rank.
void draw_shrinkage(Canvas& canvas, const Box& box, const EffectPlot& effect) {
  constexpr size_t kMostLines = 40;
  const size_t count = std::min(effect.mean_departures.size(), kMostLines);
  const Vector wide = even_quantiles(effect.fresh_departures, count);
  const Vector shrunk = even_quantiles(effect.mean_departures, count);
  Panel panel(canvas, box, Axis{"departure from the centre"}.cover(wide).cover(shrunk).pad(),
              {.low = -0.12, .high = 1.12});
  for (size_t i = 0; i < count; ++i)
    panel.segment(wide[i], 1, shrunk[i], 0, {.stroke = kMuted, .width = 0.8, .opacity = 0.6});
  panel.dots(wide, Vector(count, 1), {kPopulationColour, 5});
  panel.dots(shrunk, Vector(count, 0), {kGroupColour, 5});
  panel.title(fmt::format("shrinkage {:.0f}%", 100 * effect.shrinkage));
  panel.x_axis();
}

}  // namespace

Figures effect_figures(const Result& result, const PlotData& plot_data) {
  const std::vector<EffectPlot>& effects = plot_data.effects;
  if (effects.empty()) return {};
  Canvas canvas("effects");
  const double top = canvas.legend({{"a group", {kGroupColour, 5.5}, LegendKey::Mark::dot},
                                    {"the population", {kPopulationColour, 1.8}}},
                                   kAxisWidth);
  const PanelGrid grid{.columns = 2, .top = top, .panel_height = effects.size() > 1 ? 150. : 220.};
  for (size_t k = 0; k < effects.size(); ++k) {
    draw_spread(canvas, grid.box(2 * k), effects[k]);
    draw_shrinkage(canvas, grid.box(2 * k + 1), effects[k]);
  }
  return {canvas.finish(
      grid.bottom(2 * effects.size()),
      fmt::format("The spread of the effects{}. Left, each group's posterior median and 90% "
                  "interval, and the quantiles for a new group. Right, those quantiles above the "
                  "same ones of the groups' posterior means. Shrinkage is the share of the "
                  "effects' standard deviation that those means lack: near 100%, a group's own "
                  "data say little.",
                  under_candidate(result, plot_data.fit_candidate)))};
}

}  // namespace retrodict::impl
