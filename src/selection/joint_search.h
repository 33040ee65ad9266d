#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

struct JointSearch {
  /// False where a tunable must be a constant, as a size must, or the search would take too long.
  bool searched = false;
  bool saturated = true;
  bool is_smooth = false;      ///< with one mode, which any climb that settles has found too
  std::vector<Vector> rivals;  ///< the tunables' values at the heaviest modes
};

/// Looks for other peaks of the evidence with the search for modes, by making the tunables random:
/// uniform over their ranges, or log-uniform over a positive one. Throws Stopped.
JointSearch search_jointly(const Candidate& candidate, const Context& context);

}  // namespace retrodict::impl
