#pragma once

#include <optional>

#include "report/panel.h"

namespace retrodict::impl {

/// Lines on one pair of axes. An axis whose range is left empty takes that of the lines.
struct Chart {
  struct Line {
    std::string label;  ///< lines with the same label share a colour and one entry in the legend
    Vector x, y;
    Vector errors;  ///< if any, bars reach this far above and below each point
    bool dots = false;
    bool dashed = false;
    bool thin = false;
    bool joined = true;
  };
  std::string title;
  Axis x, y;
  std::vector<Line> lines;
  std::optional<std::pair<double, double>> ring;  ///< a point to draw the eye to
};

/// The charts side by side, under one legend. There must be at least one.
Figure chart_figure(std::string name, std::string caption, const std::vector<Chart>& charts);

}  // namespace retrodict::impl
