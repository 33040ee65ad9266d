#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/figures.h"
#include "report/panel.h"
#include "report/smoothing.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostCornerSides = 8;
constexpr double kCornerOverhang = 3;

struct CornerSide {
  std::span<const double> draws;
  Sketch sketch;
  Axis axis;
};

/// The random scalars, then each vector that fits whole, then the start of one of middling length.
Indices corner_rows(const CandidateResult& candidate) {
  constexpr size_t kSidesToFill = 5, kLongestSampled = 30;
  const size_t random = std::min(candidate.parameters.size(), candidate.draws.values.rows());
  std::vector<QuantityGroup> groups = groups_of(candidate.posterior);
  std::ranges::sort(groups, {},
                    [](const auto& group) { return std::pair(group.count, group.first); });
  Indices rows;
  for (const QuantityGroup& group : groups) {
    if (group.first + group.count > random || group.count > kLongestSampled) continue;
    const bool fits = rows.size() + group.count <= kMostCornerSides;
    for (size_t i = 0; i < group.count && (fits || rows.size() < kSidesToFill); ++i) {
      if (!std::ranges::binary_search(candidate.determined, group.first + i))
        rows.push_back(group.first + i);
    }
  }
  return rows;
}

std::vector<CornerSide> corner_sides(const CandidateResult& candidate) {
  constexpr size_t kMostDrawsUsed = 4000;
  std::vector<CornerSide> sides;
  for (size_t row : corner_rows(candidate)) {
    std::span<const double> draws = candidate.draws.values.row(row);
    // Independent draws come shuffled, but the first of several chains may be unlike the rest.
    const bool shuffled = std::isnan(candidate.posterior[row].rhat);
    if (shuffled) draws = draws.first(std::min(draws.size(), kMostDrawsUsed));
    Sketch sketch(draws);
    if (!sketch.continuous()) continue;
    Axis axis{candidate.posterior[row].name, suits_logarithm(sketch.values())};
    const auto [low, high] = sketch.bulk(axis);
    axis.cover(axis.restore(low)).cover(axis.restore(high)).pad(0.1);
    sides.push_back({draws, std::move(sketch), std::move(axis)});
  }
  return sides;
}

void draw_diagonal(Canvas& canvas, const Box& box, const CornerSide& side, bool last) {
  const Polyline density = density_of(side.draws, side.sketch, side.axis);
  Axis heights = Axis().cover(density.y).pad(0.08);
  heights.low = 0;
  Panel panel(canvas, box, side.axis, heights);
  panel.band(density.x, Vector(density.x.size()), density.y, wash(kPalette[0], 0.25));
  panel.line(density.x, density.y, {kPalette[0], 1.4});
  panel.x_axis(last, kCornerOverhang);
}

void draw_pair(Panel& panel, const CornerSide& x, const CornerSide& y, size_t dots) {
  Polyline scatter;
  for (size_t i = 0; i < x.draws.size(); i += 1 + x.draws.size() / dots) {
    scatter.x.push_back(x.draws[i]);
    scatter.y.push_back(y.draws[i]);
  }
  for (const auto& curves : contours_of(x.draws, y.draws, x.axis, y.axis, {0.9, 0.5})) {
    Path path;
    for (const Polyline& curve : curves) {
      if (curve.x.size() <= 6) continue;  // a speck around one stray draw
      path.move(panel.x(curve.x[0]), panel.y(curve.y[0]));
      for (size_t i = 1; i < curve.x.size(); ++i) {
        path.line(panel.x(curve.x[i]), panel.y(curve.y[i]));
      }
      path.close();
    }
    panel.draw(path, wash(kPalette[0], 0.22));
    panel.draw(path, {kPalette[0], 1.1});
  }
  panel.dots(scatter.x, scatter.y, {.stroke = kPalette[0], .width = 1.7, .opacity = 0.5});
}

}  // namespace

Figures corner_figures(const Result& result) {
  if (result.candidates.empty()) return {};
  const size_t index = result.selected.value_or(0);
  const CandidateResult& candidate = result.candidates[index];
  const std::vector<CornerSide> sides = corner_sides(candidate);
  const size_t count = sides.size();
  if (count < 2) return {};

  constexpr double kGap = 12, kRight = 14;
  const double pitch =
      std::min(count == 2 ? 260.0 : 200.0, (kFigureWidth - kAxisWidth - kRight) / count);
  Canvas canvas("corner", kAxisWidth + count * pitch + kRight);
  for (size_t row = 0; row < count; ++row) {
    for (size_t column = 0; column <= row; ++column) {
      const Box box{kAxisWidth + column * pitch, kGap + row * pitch, pitch - kGap, pitch - kGap};
      if (column == row) {
        draw_diagonal(canvas, box, sides[row], row + 1 == count);
        continue;
      }
      Panel panel(canvas, box, sides[column].axis, sides[row].axis);
      draw_pair(panel, sides[column], sides[row], 1500 / count);
      panel.x_axis(row + 1 == count, kCornerOverhang);
      panel.y_axis(column == 0);
    }
  }
  std::string caption = fmt::format(
      "The joint posterior{}, pair by pair. The smoothed contours hold 50% and 90% of it, and the "
      "dots are some of its draws.",
      under_candidate(result, index));
  if (count < candidate.parameters.size()) {
    caption +=
        fmt::format(" {} of the {} parameters are shown.", count, candidate.parameters.size());
  }
  return {canvas.finish(count * pitch + kAxisHeight, caption)};
}

}  // namespace retrodict::impl
