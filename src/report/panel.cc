#include "report/panel.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

constexpr Pen kAxisPen{.stroke = kInk, .width = 0.8};
constexpr double kTickLength = 4, kFarthestNudge = 6;
constexpr double kTitleHeight = 24, kRightMargin = 18;

}  // namespace

Panel::Panel(Canvas& canvas, const Box& box, Axis x, Axis y)
    : canvas_(canvas),
      box_(box),
      x_(std::move(x)),
      y_(std::move(y)),
      x_start_(x_.straighten(x_.low)),
      y_start_(y_.straighten(y_.low)),
      x_scale_(box.width / (x_.straighten(x_.high) - x_start_)),
      y_scale_(box.height / (y_.straighten(y_.high) - y_start_)),
      clip_(canvas.add_clip(box)) {}

void Panel::x_axis(bool labelled, double overhang) {
  const Ticks ticks = ticks_of(x_, box_.width, true);
  const double base = box_.bottom();
  const double room = x_.categories.empty() ? box_.width : x_scale_ - 5;
  Path path;
  path.move(box_.left, base).line(box_.right(), base);
  for (size_t i = 0; i < ticks.values.size(); ++i) {
    const double at = x(ticks.values[i]);
    path.move(at, base).line(at, base + kTickLength);
    const double half = std::min(room, text_width(ticks.texts[i], kTickFontSize)) / 2;
    const double inside =
        std::max(std::min(at, box_.right() + overhang - half), box_.left - overhang + half);
    if (!labelled || std::abs(inside - at) > kFarthestNudge) continue;
    canvas_.write(inside, base + 14, ticks.texts[i], {.size = kTickFontSize, .room = room});
  }
  canvas_.draw(path, kAxisPen);
  if (labelled) {
    canvas_.write(box_.left + box_.width / 2, base + 33, ticks.label, {.room = box_.width + 6});
  }
}

void Panel::y_axis(bool labelled) {
  const Ticks ticks = ticks_of(y_, box_.height, false);
  Path path;
  path.move(box_.left, box_.top).line(box_.left, box_.bottom());
  for (size_t i = 0; i < ticks.values.size(); ++i) {
    const double at = y(ticks.values[i]);
    path.move(box_.left, at).line(box_.left - kTickLength, at);
    if (labelled) {
      canvas_.write(box_.left - kTickLength - 3, at, ticks.texts[i],
                    {.anchor = Lettering::Anchor::end, .size = kTickFontSize});
    }
  }
  canvas_.draw(path, kAxisPen);
  if (labelled) {
    canvas_.write(box_.left - kAxisWidth + 12, box_.top + box_.height / 2, ticks.label,
                  {.upright = true, .room = box_.height + 6});
  }
}

void Panel::x_grid() {
  Path path;
  for (double value : ticks_of(x_, box_.width, true).values) {
    path.move(x(value), box_.top).line(x(value), box_.bottom());
  }
  canvas_.draw(path, {.stroke = kRule, .width = 0.8});
}

void Panel::title(std::string_view text) {
  canvas_.write(box_.left, box_.top - 11, text,
                {.anchor = Lettering::Anchor::start, .size = 12, .bold = true, .room = box_.width});
}

void Panel::line(Values xs, Values ys, const Pen& pen) {
  Path path;
  bool joined = false;
  for (size_t i = 0; i < std::min(xs.size(), ys.size()); ++i) {
    const double px = x(xs[i]), py = y(ys[i]);
    const bool finite = std::isfinite(px + py);
    if (finite) joined ? path.line(px, py) : path.move(px, py);
    joined = finite;
  }
  draw(path, pen);
}

void Panel::segment(double x0, double y0, double x1, double y1, const Pen& pen) {
  line(std::array{x0, x1}, std::array{y0, y1}, pen);
}

void Panel::band(Values xs, Values lows, Values highs, const Pen& pen) {
  const size_t count = std::min({xs.size(), lows.size(), highs.size()});
  // On a logarithmic axis, a band that reaches 0 runs off the bottom.
  const auto height = [&](double value) {
    return y(y_.logarithmic ? std::max(value, 0.0) : value);
  };
  Path path;
  for (size_t first = 0, last = 0; first < count; first = ++last) {
    while (last < count && std::isfinite(xs[last] + lows[last] + highs[last])) ++last;
    if (last == first) continue;
    path.move(x(xs[first]), height(highs[first]));
    for (size_t i = first + 1; i < last; ++i) path.line(x(xs[i]), height(highs[i]));
    for (size_t i = last; i-- > first;) path.line(x(xs[i]), height(lows[i]));
    path.close();
  }
  draw(path, pen);
}

void Panel::spans(Values xs, Values lows, Values highs, const Pen& pen) {
  Path path;
  for (size_t i = 0; i < std::min({xs.size(), lows.size(), highs.size()}); ++i) {
    const double px = x(xs[i]), from = y(std::max(lows[i], y_.low)), to = y(highs[i]);
    if (std::isfinite(px + from + to)) path.move(px, from).line(px, to);
  }
  draw(path, pen);
}

void Panel::dots(Values xs, Values ys, const Pen& pen) {
  Path path;
  for (size_t i = 0; i < std::min(xs.size(), ys.size()); ++i) {
    if (xs[i] >= x_.low && xs[i] <= x_.high && ys[i] >= y_.low && ys[i] <= y_.high) {
      path.dot(x(xs[i]), y(ys[i]));
    }
  }
  canvas_.draw(path, pen);
}

Box PanelGrid::box(size_t index) const {
  const double cell = (width - kRightMargin / 2) / columns;
  const size_t row = index / columns;
  return {index % columns * cell + kAxisWidth,
          top + row * (kTitleHeight + panel_height + kAxisHeight) + kTitleHeight,
          cell - kAxisWidth - kRightMargin, panel_height};
}

double PanelGrid::bottom(size_t count) const { return box(count - 1).bottom() + kAxisHeight; }

Axis row_axis(size_t count) { return {.low = 0.5 - count, .high = 0.5}; }

double label_margin(const std::vector<std::string>& labels) {
  double widest = 0;
  for (const std::string& label : labels) widest = std::max(widest, text_width(label));
  return std::min(widest, 200.0) + 18;
}

void label_rows(Canvas& canvas, const Box& box, const std::vector<std::string>& labels) {
  for (size_t row = 0; row < labels.size(); ++row) {
    canvas.write(box.left - 10, box.top + box.height * (row + 0.5) / labels.size(), labels[row],
                 {.anchor = Lettering::Anchor::end, .room = box.left - 14});
  }
}

}  // namespace retrodict::impl
