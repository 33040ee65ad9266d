#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/figures.h"
#include "report/findings.h"
#include "report/panel.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr std::string_view kFitColour = kPalette[0], kPredictionColour = kPalette[1];

Pen data_pen(size_t points) {
  if (points <= 60) return {kInk, 5.5};
  return points <= 400 ? Pen{.stroke = kInk, .width = 3.6, .opacity = 0.8}
                       : Pen{.stroke = kInk, .width = 2.2, .opacity = 0.55};
}

/// The data less the model. Separate rows use the median that is drawn, which rests on more draws.
Vector residuals_of(const Series& series, FitPlot::Kind layout) {
  Vector residuals = series.data;
  for (size_t i = 0; i < residuals.size(); ++i) {
    const size_t row = layout == FitPlot::Kind::rows
                           ? std::ranges::find(series.curve_x, series.x[i]) - series.curve_x.begin()
                           : series.curve.q50.size();
    residuals[i] -= row < series.curve.q50.size() ? series.curve.q50[row] : series.fitted[i];
  }
  return residuals;
}

/// The axes that all the series of one observed name share.
struct FitAxes {
  Axis x, y, residual{"residual"};
  size_t points = 0;

  explicit FitAxes(const FitPlot& fit) : x{fit.input, fit.logarithmic}, y{fit.observed} {
    Axis bands;
    for (const Series& series : fit.series) {
      x.cover(series.x).cover(series.prediction_x);
      y.cover(series.data).cover(series.fitted);
      y.cover(series.predictions.q05).cover(series.predictions.q95);
      bands.cover(series.predictive.q05).cover(series.predictive.q95);
      for (double value : residuals_of(series, fit.kind)) residual.cover(value).cover(-value);
      points += series.x.size();
    }
    // A band that a heavy tail has blown up is cut off, and the data keep their room.
    Axis widest = y;
    widest.pad(points > 3 ? 0.75 : 20);
    if (bands.low <= bands.high) {
      y.cover(std::max(bands.low, widest.low)).cover(std::min(bands.high, widest.high));
    }
    if (fit.kind == FitPlot::Kind::rows) {
      x.whole = true;
      x.categories = fit.row_labels;
      x.cover(x.low - 0.4).cover(x.high + 0.4);
    }
    x.pad(0.025);
    y.pad();
    residual.pad(0.12);
  }
};

void draw_series(Panel& panel, const Series& series, FitPlot::Kind layout) {
  const Vector& x = series.curve_x;
  if (layout == FitPlot::Kind::rows) {
    panel.spans(x, series.predictive.q05, series.predictive.q95,
                {.stroke = kFitColour, .width = 9, .opacity = 0.16});
    panel.spans(x, series.curve.q05, series.curve.q95,
                {.stroke = kFitColour, .width = 9, .opacity = 0.3});
    Path medians;
    for (size_t i = 0; i < x.size(); ++i) {
      const double px = panel.x(x[i]), py = panel.y(series.curve.q50[i]);
      if (std::isfinite(py)) medians.move(px - 7, py).line(px + 7, py);
    }
    panel.draw(medians, {kFitColour, 2});
  } else {
    panel.band(x, series.predictive.q05, series.predictive.q95, wash(kFitColour, 0.14));
    panel.band(x, series.curve.q05, series.curve.q95, wash(kFitColour, 0.28));
    panel.line(x, series.curve.q50, {kFitColour, 1.9});
  }
  panel.dots(series.x, series.data, data_pen(series.x.size()));
  panel.spans(series.prediction_x, series.predictions.q05, series.predictions.q95,
              {kPredictionColour, 1.8});
  panel.dots(series.prediction_x, series.predictions.q50, {kPredictionColour, 8});
  panel.dots(series.prediction_x, series.predictions.q50, {kPaper, 4});
}

void draw_residuals(Canvas& canvas, const Box& box, const FitPlot& fit, const FitAxes& axes) {
  Panel panel(canvas, box, axes.x, axes.residual);
  panel.level(0, {kFitColour, 1});
  for (const Series& series : fit.series) {
    panel.dots(series.x, residuals_of(series, fit.kind), data_pen(axes.points));
  }
  panel.x_axis();
  panel.y_axis();
}

/// One panel for each series, and where the last of them ends.
double draw_series_panels(Canvas& canvas, double top, double width, const FitPlot& fit,
                          const FitAxes& axes) {
  const size_t count = fit.series.size();
  const size_t columns = count == 4 ? 2 : std::min<size_t>(count, count > 9 ? 4 : 3);
  constexpr double kGap = 20, kTitle = 28;
  const double pitch = (width + kGap) / columns;
  const double height = count == 1 ? 0.48 * width : std::min(240.0, 0.75 * pitch);
  Box box;
  for (size_t i = 0; i < count; ++i) {
    const size_t row = i / columns;
    box = {kAxisWidth + i % columns * pitch,
           top + (count > 1 || !fit.series[0].label.empty() ? kTitle : 8) + row * (height + kTitle),
           pitch - kGap, height};
    Panel panel(canvas, box, axes.x, axes.y);
    draw_series(panel, fit.series[i], fit.kind);
    panel.title(fit.series[i].label);
    panel.x_axis(count > 1 && i + columns >= count, kGap / 2 - 2);
    panel.y_axis(i % columns == 0);
  }
  return box.bottom() + (count > 1 ? kAxisHeight : 0);
}

std::vector<LegendKey> fit_keys(const FitPlot& fit, bool optimum) {
  using Mark = LegendKey::Mark;
  const auto any = [&](auto test) { return std::ranges::any_of(fit.series, test); };
  std::vector<LegendKey> keys{{"data", {kInk, 5.5}, Mark::dot}, {"model", {kFitColour, 1.9}}};
  if (!optimum && any([](const Series& one) { return !one.curve.q05.empty(); })) {
    keys.push_back({"90% for the model", wash(kFitColour, 0.38), Mark::patch});
  }
  if (any([](const Series& one) { return !one.predictive.q05.empty(); })) {
    keys.push_back({"90% for a new observation", wash(kFitColour, 0.14), Mark::patch});
  }
  if (any([](const Series& one) { return !one.prediction_x.empty(); })) {
    keys.push_back({"prediction", {kPredictionColour, 1.8}});
  }
  return keys;
}

Figure fit_figure(size_t number, const FitPlot& fit, const std::string& under, bool optimum) {
  const FitAxes axes(fit);
  const double figure_width = fit.series.size() > 1 ? kFigureWidth : axes.points > 3 ? 720 : 540;
  const double width = figure_width - kAxisWidth - 22;
  Canvas canvas(fmt::format("fit-{}", number), figure_width);
  const double top = canvas.legend(fit_keys(fit, optimum), kAxisWidth);
  const Box residuals{kAxisWidth, draw_series_panels(canvas, top, width, fit, axes) + 16, width,
                      90};
  draw_residuals(canvas, residuals, fit, axes);

  std::string caption =
      fmt::format("The observations of {}, and the model {}{}. Below, the data less the model.",
                  fit.observed, optimum ? "at the optimum" : "at its posterior median", under);
  if (fit.sampled_from > 0) {
    caption += fmt::format(
        " These are {} of the {} groups, evenly spaced from the lowest mean observation to the "
        "highest.",
        std::max(fit.series.size(), fit.row_labels.size()), count_text(fit.sampled_from));
  } else if (axes.points < fit.observations) {
    caption += fmt::format(" {} of the {} observations are drawn.", count_text(axes.points),
                           count_text(fit.observations));
  }
  return canvas.finish(residuals.bottom() + kAxisHeight, caption);
}

}  // namespace

Figures fit_figures(const Result& result, const PlotData& plot_data) {
  Figures figures;
  for (const FitPlot& fit : plot_data.fits) {
    if (fit.series.empty()) continue;
    figures.push_back(fit_figure(figures.size() + 1, fit,
                                 under_candidate(result, plot_data.fit_candidate),
                                 is_optimisation(result)));
  }
  return figures;
}

}  // namespace retrodict::impl
