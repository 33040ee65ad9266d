#pragma once

#include "core/matrix.h"

namespace retrodict::impl {

/// What a solve on the lanes did, so that it can be followed backwards.
struct SolvePath {
  bool on_lanes = false, implicit = false;

  struct Step {
    double began, ended, earliest, latest;  ///< see OdeLanes
  };
  std::vector<Step> steps;  ///< those that were accepted
  Vector states;            ///< before each

  struct Mark {
    enum class Kind { output, output_within, breakpoint };  ///< the second within the last step
    Kind kind;
    size_t index;   ///< among the group's times, or its schedule's breakpoints
    size_t steps;   ///< that came before it
    Vector states;  ///< before a breakpoint
  };
  std::vector<Mark> marks;
};

}  // namespace retrodict::impl
