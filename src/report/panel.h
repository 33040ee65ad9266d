#pragma once

#include "report/axis.h"
#include "report/svg.h"

namespace retrodict::impl {

// The room that a panel's ticks and labels take beside and below it.
inline constexpr double kAxisWidth = 72, kAxisHeight = 46;

/// A box of a canvas, drawn on in the units of two axes. Whatever falls outside it is cut off, and
/// a point that is not finite breaks a line.
class Panel {
 public:
  using Values = std::span<const double>;

  Panel(Canvas& canvas, const Box& box, Axis x, Axis y);

  double x(double value) const { return box_.left + x_scale_ * (x_.straighten(value) - x_start_); }
  double y(double value) const {
    return box_.bottom() - y_scale_ * (y_.straighten(value) - y_start_);
  }

  /// The axis's line and ticks; with `labelled`, their texts too. One that would stick out past an
  /// end by more than `overhang` pixels is nudged in or left out.
  void x_axis(bool labelled = true, double overhang = 20);
  void y_axis(bool labelled = true);
  /// Faint vertical lines at the ticks.
  void x_grid();
  void title(std::string_view text);

  void line(Values xs, Values ys, const Pen& pen);
  void segment(double x0, double y0, double x1, double y1, const Pen& pen);
  void level(double value, const Pen& pen) { segment(x_.low, value, x_.high, value, pen); }
  void band(Values xs, Values lows, Values highs, const Pen& pen);
  /// A vertical line at each x.
  void spans(Values xs, Values lows, Values highs, const Pen& pen);
  /// Discs as wide as the pen.
  void dots(Values xs, Values ys, const Pen& pen);
  void dot(double x, double y, const Pen& pen) { dots({&x, 1}, {&y, 1}, pen); }
  void draw(const Path& path, const Pen& pen) { canvas_.draw(path, pen, clip_); }

 private:
  Canvas& canvas_;
  Box box_;
  Axis x_, y_;
  double x_start_, y_start_, x_scale_, y_scale_;
  std::string clip_;
};

/// Equal cells, filled by rows, each with room for a panel's title and both its axes.
struct PanelGrid {
  size_t columns = 1;
  double top = 0;
  double panel_height = 200;
  double width = kFigureWidth;

  Box box(size_t index) const;
  double bottom(size_t count) const;
};

/// The axis of `count` labelled rows, the first at the top: row r is at height −r.
Axis row_axis(size_t count);
/// The room that such labels need at the left of a figure.
double label_margin(const std::vector<std::string>& labels);
void label_rows(Canvas& canvas, const Box& box, const std::vector<std::string>& labels);

}  // namespace retrodict::impl
