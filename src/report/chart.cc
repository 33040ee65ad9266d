#include "report/chart.h"

#include <algorithm>

namespace retrodict::impl {
namespace {

std::pair<Vector, Vector> error_reach(const Chart::Line& line) {
  Vector lows, highs;
  for (size_t i = 0; i < line.errors.size(); ++i) {
    lows.push_back(line.y[i] - line.errors[i]);
    highs.push_back(line.y[i] + line.errors[i]);
  }
  return {lows, highs};
}

Pen pen_of(const Chart::Line& line, const std::vector<LegendKey>& keys) {
  const size_t rank = std::ranges::find(keys, line.label, &LegendKey::label) - keys.begin();
  return {.stroke = colour_of(line.label.empty() ? 0 : rank),
          .width = line.thin ? 0.7 : 1.8,
          .dashed = line.dashed};
}

void draw_chart(Canvas& canvas, const Box& box, const Chart& chart,
                const std::vector<LegendKey>& keys) {
  Axis x = chart.x, y = chart.y;
  for (const Chart::Line& line : chart.lines) {
    const auto [lows, highs] = error_reach(line);
    if (chart.x.low > chart.x.high) x.cover(line.x);
    if (chart.y.low > chart.y.high) y.cover(line.y).cover(lows).cover(highs);
  }
  Panel panel(canvas, box, x.pad(0.04), y.pad(0.07));
  for (const Chart::Line& line : chart.lines) {
    const Pen pen = pen_of(line, keys);
    const auto [lows, highs] = error_reach(line);
    if (line.joined) panel.line(line.x, line.y, pen);
    panel.spans(line.x, lows, highs, {.stroke = pen.stroke, .width = 1.2});
    if (line.dots) panel.dots(line.x, line.y, {.stroke = pen.stroke, .width = 6});
  }
  if (chart.ring) {
    const auto [at_x, at_y] = *chart.ring;
    panel.dot(at_x, at_y, {.stroke = kInk, .width = 11});
    panel.dot(at_x, at_y, {.stroke = kPaper, .width = 7});
  }
  panel.title(chart.title);
  panel.x_axis();
  panel.y_axis();
}

}  // namespace

Figure chart_figure(std::string name, std::string caption, const std::vector<Chart>& charts) {
  std::vector<LegendKey> keys;
  for (const Chart& chart : charts) {
    for (const Chart::Line& line : chart.lines) {
      if (line.label.empty() || std::ranges::count(keys, line.label, &LegendKey::label) > 0)
        continue;
      keys.push_back({line.label, pen_of(line, keys)});
      keys.back().pen.width = 1.8;
    }
  }
  const bool alone = charts.size() == 1;
  const double width = alone ? 560 : kFigureWidth;
  Canvas canvas(std::move(name), width);
  const PanelGrid grid{alone ? 1u : 2u, canvas.legend(keys, kAxisWidth),
                       alone                ? 250.0
                       : charts.size() == 2 ? 210.0
                                            : 150.0,
                       width};
  for (size_t i = 0; i < charts.size(); ++i) draw_chart(canvas, grid.box(i), charts[i], keys);
  return canvas.finish(grid.bottom(charts.size()), std::move(caption));
}

}  // namespace retrodict::impl
