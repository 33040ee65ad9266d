#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/figures.h"
#include "report/panel.h"
#include "report/raster.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostFields = 3, kDrawsShown = 3, kRivalsShown = 3;
constexpr size_t kMostSensors = 1500;  ///< more would hide the field

struct FieldMap {
  const FieldPlane* plane;
  std::string title;
  Raster raster;
  ColourScale scale = ColourScale::level;
  bool marks_sensors = false;
};

void draw_colour_bar(Canvas& canvas, const Box& box, Axis range, ColourScale scale) {
  constexpr size_t kShades = 128;
  Raster ramp(1, kShades);
  for (size_t i = 0; i < kShades; ++i)
    ramp(0, i) = std::lerp(range.low, range.high, (i + 0.5) / kShades);
  canvas.image(box, image_url(ramp, range, scale));
  Panel(canvas, box, std::move(range), Axis{}.pad()).x_axis();
}

/// To scale, unless the field is very long and thin.
Box fitted_box(Box cell, const FieldPlane& plane) {
  constexpr double kMostAspect = 4;
  const double aspect = (plane.x.high - plane.x.low) / (plane.y.high - plane.y.low);
  const double shown = aspect > kMostAspect * kMostAspect || aspect * kMostAspect * kMostAspect < 1
                           ? 1
                           : std::clamp(aspect, 1 / kMostAspect, kMostAspect);
  cell.height = std::min(cell.width / shown, 1.3 * cell.width);
  cell.width = cell.height * shown;
  return cell;
}

/// In rows of `columns`, above a colour bar for each scale.
Figure map_figure(std::string name, const std::string& stem, const std::vector<FieldMap>& maps,
                  size_t columns, std::string caption) {
  constexpr double kTitleHeight = 26, kBarHeight = 12;
  std::array<Axis, 2> ranges{Axis{stem}, Axis{"sd of " + stem}};
  for (const FieldMap& map : maps)
    ranges[static_cast<size_t>(map.scale)].cover(map.raster.values());
  const bool has_spread = ranges[1].low <= ranges[1].high;
  for (Axis& range : ranges) range.pad(0);
  Canvas canvas(std::move(name));
  const double cell = kFigureWidth / columns, width = cell - kAxisWidth - 14;
  double top = 0, bottom = 0;
  for (size_t k = 0; k < maps.size(); ++k) {
    const FieldMap& map = maps[k];
    if (k % columns == 0) top = bottom + kTitleHeight;
    const Box box = fitted_box({cell * (k % columns) + kAxisWidth, top, width}, *map.plane);
    bottom = std::max(bottom, box.bottom() + kAxisHeight);
    canvas.image(box, image_url(map.raster, ranges[static_cast<size_t>(map.scale)], map.scale));
    Panel panel(canvas, box, map.plane->x, map.plane->y);
    if (map.marks_sensors) {
      // Not the page's own ink and paper, which the dark theme swaps.
      panel.dots(map.plane->sensor_x, map.plane->sensor_y, {"#000", 3.8});
      panel.dots(map.plane->sensor_x, map.plane->sensor_y, {"#fefefe", 2});
    }
    panel.title(map.title);
    panel.x_axis();
    panel.y_axis();
  }
  for (size_t k = 0; k < (has_spread ? 2 : 1); ++k) {
    draw_colour_bar(canvas,
                    {kFigureWidth / 2 * k + kAxisWidth, bottom + 8,
                     kFigureWidth / 2 - kAxisWidth - 14, kBarHeight},
                    ranges[k], static_cast<ColourScale>(k));
  }
  return canvas.finish(bottom + 8 + kBarHeight + kAxisHeight, std::move(caption));
}

std::string titled(const std::string& title, const FieldPlane& plane) {
  return plane.title.empty() ? title : title + ", " + plane.title;
}

void add_maps(const Result& result, const Indices& order, const VectorSummary& vector,
              const std::vector<FieldPlane>& planes, Figures& figures) {
  const std::string under = under_candidate(result, order[0]);
  const auto name = [&] { return fmt::format("field-{}", figures.size() + 1); };
  const bool optimum =
      result.candidates[order[0]].posterior.empty() && !result.candidates[order[0]].optima.empty();
  const bool marks = std::ranges::all_of(planes, [&](const FieldPlane& plane) {
    return !plane.sensor_x.empty() && plane.sensor_x.size() <= kMostSensors &&
           2 * vector.sensors.size() < vector.mean.size();
  });
  std::vector<FieldMap> maps;
  for (const FieldPlane& plane : planes)
    maps.push_back({&plane, titled(optimum ? "mode" : "mean", plane), plane.raster(vector.mean),
                    ColourScale::level, marks});
  for (const FieldPlane& plane : planes)
    maps.push_back(
        {&plane, titled("sd", plane), plane.raster(vector.sd), ColourScale::spread, marks});
  figures.push_back(map_figure(
      name(), vector.name, maps, std::max<size_t>(planes.size(), 2),
      fmt::format("The posterior {} and sd of {}{}.{}", optimum ? "mode" : "mean", vector.name,
                  under,
                  !marks              ? ""
                  : planes.size() > 1 ? " Dots mark the observations in or near each slice."
                                      : " Dots mark the observations.")));
  maps.clear();
  const FieldPlane& plane = planes[0];
  for (size_t k = 0; k < std::min(kDrawsShown, vector.draws.rows()); ++k)
    maps.push_back(
        {&plane, titled(fmt::format("draw {}", k + 1), plane), plane.raster(vector.draws.row(k))});
  if (!maps.empty()) {
    figures.push_back(
        map_figure(name(), vector.name, maps, kDrawsShown,
                   fmt::format("Draws of {}{}. Any one of them is as rough as the field "
                               "may be; their mean is smoother.",
                               vector.name, under)));
  }
  maps.clear();
  for (size_t rank = 0; rank < order.size() && maps.size() < kRivalsShown; ++rank) {
    const CandidateResult& rival = result.candidates[order[rank]];
    const auto own = std::ranges::find(rival.vectors, vector.name, &VectorSummary::name);
    if (own == rival.vectors.end() || own->shape != vector.shape) continue;
    const bool alike = own->layout && vector.layout ? own->layout->points == vector.layout->points
                                                    : own->layout == vector.layout;
    if (alike) maps.push_back({&plane, rival.name, plane.raster(own->mean)});
  }
  if (maps.size() < 2) return;
  figures.push_back(
      map_figure(name(), vector.name, maps, kRivalsShown,
                 titled(fmt::format("The posterior {} of {} under the leading candidates",
                                    optimum ? "mode" : "mean", vector.name),
                        plane) +
                     "."));
}

/// Along its one coordinate.
Figure profile_figure(size_t number, const VectorSummary& vector, const std::string& under) {
  constexpr size_t kMostPoints = 1200;
  const std::span<const double> places = vector.layout->points.row(0);
  Indices order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return places[i]; });
  Indices shown;
  for (size_t k = 0; k < order.size(); k += 1 + order.size() / kMostPoints)
    shown.push_back(order[k]);
  const auto along = [&](std::span<const double> values) {
    return pick(Vector(values.begin(), values.end()), shown);
  };
  const Vector x = along(places), low = along(vector.q05), high = along(vector.q95);
  Canvas canvas(fmt::format("field-{}", number));
  const Box box{kAxisWidth, 8, kFigureWidth - kAxisWidth - 20, 260};
  Panel panel(canvas, box, Axis{"coordinate"}.cover(x).pad(0.01),
              Axis{vector.name}.cover(low).cover(high).cover(vector.mean).pad());
  panel.band(x, low, high, wash(kPalette[0], 0.25));
  for (size_t k = 0; k < std::min(kDrawsShown, vector.draws.rows()); ++k)
    panel.line(x, along(vector.draws.row(k)), {.stroke = kMuted, .width = 0.7, .opacity = 0.7});
  panel.line(x, along(vector.mean), {kPalette[0], 1.8});
  const bool marks =
      !vector.sensors.empty() && vector.sensors.size() < std::min(kMostPoints / 4, places.size());
  for (size_t k = 0; marks && k < vector.sensors.size(); ++k)
    panel.dot(places[vector.sensors[k]], vector.mean[vector.sensors[k]], {kInk, 4});
  panel.x_axis();
  panel.y_axis();
  return canvas.finish(box.bottom() + kAxisHeight,
                       fmt::format("{}{}: its posterior mean and 90% band{}.{}", vector.name, under,
                                   vector.draws.empty() ? "" : ", and a few draws",
                                   marks ? " Dots mark where it is observed." : ""));
}

bool has_profile(const VectorSummary& vector) {
  return vector.layout && vector.layout->dimensions() == 1;
}

}  // namespace

Figures field_figures(const Result& result, std::vector<std::string>& drawn) {
  Figures figures;
  if (result.candidates.empty()) return figures;
  const Indices order = by_belief(result);
  for (const VectorSummary& vector : result.candidates[order[0]].vectors) {
    if (drawn.size() == kMostFields) break;
    if (has_profile(vector)) {
      figures.push_back(
          profile_figure(figures.size() + 1, vector, under_candidate(result, order[0])));
    } else if (const std::vector<FieldPlane> planes = planes_of(vector); !planes.empty()) {
      add_maps(result, order, vector, planes, figures);
    } else {
      continue;
    }
    drawn.push_back(vector.name);
  }
  return figures;
}

}  // namespace retrodict::impl
