#include "report/smoothing.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace retrodict::impl {
namespace {

/// The weights of a normal kernel `width` cells wide, from its far left to its far right.
Vector kernel_weights(double width) {
  const auto reach = static_cast<int>(std::ceil(3 * width));
  Vector weights;
  double total = 0;
  for (int i = -reach; i <= reach; ++i) {
    total += weights.emplace_back(std::exp(-0.5 * i * i / (width * width)));
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

/// Blurs across the rows, then swaps rows and columns: twice over is a blur in the plane.
Matrix blur_and_turn(const Matrix& cells, double width) {
  const Vector weights = kernel_weights(width);
  const size_t reach = weights.size() / 2;
  Matrix turned(cells.cols(), cells.rows());
  for (size_t row = 0; row < cells.rows(); ++row) {
    Vector sums(cells.cols());
    for (size_t k = 0; k < weights.size(); ++k) {
      if (row + k < reach || row + k - reach >= cells.rows()) continue;
      const auto source = cells.row(row + k - reach);
      for (size_t c = 0; c < sums.size(); ++c) sums[c] += weights[k] * source[c];
    }
    turned.set_column(row, sums);
  }
  return turned;
}

/// Marching squares: the closed curves, in cells, where `field` crosses `level`. The field must
/// lie below it all round its border.
std::vector<Polyline> level_curves(const Matrix& field, double level) {
  const size_t size = field.cols();
  const Vector& values = field.values();
  // Edge 2n runs from node n to the next column, and edge 2n + 1 to the next row. No curve crosses
  // edge 0, so 0 can stand for none.
  std::vector<unsigned> next(2 * values.size());
  for (size_t node = 0; node + size + 1 < values.size(); ++node) {
    const bool inside[] = {values[node] > level, values[node + 1] > level,
                           values[node + size + 1] > level, values[node + size] > level};
    if (inside[0] == inside[1] && inside[1] == inside[2] && inside[2] == inside[3]) continue;
    const size_t edges[] = {2 * node, 2 * node + 3, 2 * (node + size), 2 * node + 1};
    for (size_t entry = 0; entry < 4; ++entry) {
      if (inside[entry] || !inside[(entry + 1) % 4]) continue;
      size_t exit = entry + 1;
      while (inside[(exit + 1) % 4]) ++exit;
      next[edges[entry]] = edges[exit % 4];
    }
  }
  std::vector<Polyline> curves;
  for (size_t start = 0; start < next.size(); ++start) {
    if (next[start] == 0) continue;
    Polyline& curve = curves.emplace_back();
    for (size_t edge = start; next[edge] != 0; edge = std::exchange(next[edge], 0)) {
      const size_t node = edge / 2, row = node / size;
      const bool down = edge % 2 == 1;
      const double share =
          (level - values[node]) / (values[node + (down ? size : 1)] - values[node]);
      curve.x.push_back(node % size + (down ? 0 : share));
      curve.y.push_back(row + (down ? share : 0));
    }
  }
  return curves;
}

/// One direction of a contour's grid.
struct Ruler {
  static constexpr size_t kCells = 56;
  double start = 0, step = 0;
  double blur = 0;  ///< in cells

  explicit Ruler(const Vector& values) {
    const Sketch sketch(values);
    const auto [low, high] = sketch.bulk({});
    const double width = 1.4 * sketch.peak_width({}) * std::pow(values.size(), -1.0 / 6);
    step = (high - low + 4 * width) / (kCells - 3);
    start = low - 2 * width - step;
    blur = std::max(width / step, 0.7);
  }
  /// The nearest cell; 0 for a value on or beyond the border.
  size_t cell(double value) const {
    const double position = (value - start) / step + 0.5;
    return position >= 1 && position < kCells - 1 ? static_cast<size_t>(position) : 0;
  }
};

/// The least-squares line of y on x through the points in view, or the parabola if that fits far
/// better.
struct Trend {
  double centre = 0, spread = 1;
  double slope = 0, bend = 0;
  double leftover = 1;  ///< the share of the line's squared residuals that remains

  Trend(const Vector& x, const Vector& y, const Axis& x_axis, const Axis& y_axis) {
    const double x0 = x_axis.straighten(x_axis.low), x1 = x_axis.straighten(x_axis.high);
    const double y0 = y_axis.straighten(y_axis.low), y1 = y_axis.straighten(y_axis.high);
    centre = (x0 + x1) / 2;
    spread = x1 - x0;
    // The means of u, u², u³ and u⁴, and of v, uv, u²v and v², on scales of order 1.
    double count = 0, u1 = 0, u2 = 0, u3 = 0, u4 = 0, v1 = 0, uv = 0, uuv = 0, v2 = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      if (!(x[i] >= x0 && x[i] <= x1 && y[i] >= y0 && y[i] <= y1)) continue;
      const double u = (x[i] - centre) / spread, v = y[i] - y0, square = u * u;
      count += 1, u1 += u, u2 += square, u3 += square * u, u4 += square * square;
      v1 += v, uv += u * v, uuv += square * v, v2 += v * v;
    }
    for (double* sum : {&u1, &u2, &u3, &u4, &v1, &uv, &uuv, &v2}) *sum /= count;
    const double variance = u2 - u1 * u1, tilt = (u3 - u1 * u2) / variance;
    slope = (uv - u1 * v1) / variance;
    // What u² adds, once it is made orthogonal to 1 and u.
    const double shared = uuv - u2 * v1 - tilt * slope * variance;
    const double own = u4 - u2 * u2 - tilt * tilt * variance;
    const double share = 1 - shared * shared / own / (v2 - v1 * v1 - slope * slope * variance);
    if (!(share > 0 && share < 0.7)) return;
    leftover = share;
    bend = shared / own;
    slope -= bend * tilt;
  }
  double at(double x) const {
    const double u = (x - centre) / spread;
    return (slope + bend * u) * u;
  }
};

Vector straightened(std::span<const double> values, const Axis& axis) {
  Vector straight(values.begin(), values.end());
  if (axis.logarithmic) {
    for (double& value : straight) value = std::log(value);
  }
  return straight;
}

std::pair<double, double> finite_range(const Vector& values) {
  double low = kInfinity, high = -kInfinity;
  for (double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return {low, high};
}

}  // namespace

Sketch::Sketch(std::span<const double> draws) {
  constexpr size_t kSize = 256;
  const size_t count = std::min(kSize, draws.size());
  for (size_t i = 0; i < count; ++i) {
    const double value = draws[i * draws.size() / count];
    if (std::isfinite(value)) sorted_.push_back(value);
  }
  std::ranges::sort(sorted_);
}

double Sketch::quantile(double level) const {
  return sorted_.empty() ? kNaN : sorted_[std::lround(level * (sorted_.size() - 1))];
}

bool Sketch::continuous() const {
  size_t steps = 0;
  for (size_t i = 1; i < sorted_.size(); ++i) {
    steps += sorted_[i] - sorted_[i - 1] > 1e-14 * std::abs(sorted_[i]);
  }
  return steps >= 12 && quantile(0.75) > quantile(0.25);
}

std::pair<double, double> Sketch::bulk(const Axis& axis) const {
  const auto at = [&](double level) { return axis.straighten(quantile(level)); };
  const double reach = 1.3 * (at(0.9) - at(0.1));
  return {std::max(at(0), at(0.1) - reach), std::min(at(1), at(0.9) + reach)};
}

double Sketch::peak_width(const Axis& axis) const {
  const size_t span = sorted_.size() / 3;
  const Vector straight = straightened(sorted_, axis);
  double shortest = kInfinity;
  for (size_t i = 0; i + span < straight.size(); ++i) {
    const double length = straight[i + span] - straight[i];
    if (length > 0) shortest = std::min(shortest, length);
  }
  return shortest / 0.8;  // the shortest third of so many normal draws spans about 0.8 sd
}

Polyline density_of(std::span<const double> draws, const Sketch& sketch, const Axis& axis,
                    double smoothing) {
  constexpr size_t kMostCells = 300, kFewestCells = 24;
  if (!sketch.continuous()) return {};
  const Vector values = straightened(draws, axis);
  const auto [least, most] = finite_range(values);
  const double width = smoothing * sketch.peak_width(axis) * std::pow(values.size(), -0.2);
  const double from = std::max(least, axis.straighten(axis.low) - 3 * width);
  const double to = std::min(most, axis.straighten(axis.high) + 3 * width);
  if (!(from < to) || !std::isfinite(width)) return {};

  const auto cells =
      static_cast<size_t>(std::clamp<double>(2.5 * (to - from) / width, kFewestCells, kMostCells));
  const double step = (to - from) / cells;
  Vector counts(cells + 1);
  for (double value : values) {
    if (!(value >= from && value <= to)) continue;
    const double position = (value - from) / step;
    const size_t cell = std::min(static_cast<size_t>(position), cells - 1);
    counts[cell] += cell + 1 - position;
    counts[cell + 1] += position - cell;
  }
  counts.front() *= 2;  // each end is its own mirror image
  counts.back() *= 2;

  const Vector weights = kernel_weights(std::clamp(width / step, 0.6, cells / 3.5));
  const auto reach = static_cast<long>(weights.size() / 2), last = static_cast<long>(cells);
  Polyline density;
  for (long cell = 0; cell <= last; ++cell) {
    double sum = 0;
    for (long k = -reach; k <= reach; ++k) {
      sum += weights[k + reach] * counts[last - std::abs(last - std::abs(cell + k))];
    }
    density.x.push_back(axis.restore(from + cell * step));
    density.y.push_back(sum / (values.size() * step));
  }
  return density;
}

std::vector<std::vector<Polyline>> contours_of(std::span<const double> xs,
                                               std::span<const double> ys, const Axis& x_axis,
                                               const Axis& y_axis, const Vector& masses) {
  std::vector<std::vector<Polyline>> contours(masses.size());
  const Vector x = straightened(xs, x_axis);
  Vector y = straightened(ys, y_axis);

  // Smoothing y less its trend in x keeps a thin ridge thin, straight or curved.
  const Trend trend(x, y, x_axis, y_axis);
  if (Trend(y, x, y_axis, x_axis).leftover < trend.leftover) {
    contours = contours_of(ys, xs, y_axis, x_axis, masses);
    for (auto& curves : contours) {
      for (Polyline& curve : curves) curve.x.swap(curve.y);
    }
    return contours;
  }
  const auto [x_least, x_most] = finite_range(x);
  const auto [y_least, y_most] = finite_range(y);
  for (size_t i = 0; i < y.size(); ++i) y[i] -= trend.at(x[i]);
  const Ruler across(x), down(y);
  if (!std::isfinite(across.step + down.step)) return contours;

  Matrix field(Ruler::kCells, Ruler::kCells);
  Indices cells(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t row = down.cell(y[i]), column = across.cell(x[i]);
    if (row > 0 && column > 0) field.values()[cells[i] = row * Ruler::kCells + column] += 1;
  }
  field = blur_and_turn(blur_and_turn(field, down.blur), across.blur);
  for (size_t i = 0; i < Ruler::kCells; ++i) {
    field(0, i) = field(i, 0) = field(Ruler::kCells - 1, i) = field(i, Ruler::kCells - 1) = 0;
  }

  Vector heights = pick(field.values(), cells);
  for (size_t m = 0; m < masses.size(); ++m) {
    const auto level = heights.begin() + static_cast<long>((1 - masses[m]) * heights.size());
    std::nth_element(heights.begin(), level, heights.end());
    if (*level > 0) contours[m] = level_curves(field, *level);
    for (Polyline& curve : contours[m]) {
      for (size_t i = 0; i < curve.x.size(); ++i) {
        const double u = across.start + curve.x[i] * across.step;
        const double v = down.start + curve.y[i] * down.step + trend.at(u);
        curve.x[i] = x_axis.restore(std::clamp(u, x_least, x_most));
        curve.y[i] = y_axis.restore(std::clamp(v, y_least, y_most));
      }
    }
  }
  return contours;
}

}  // namespace retrodict::impl
