#pragma once

// Interval arithmetic on a graph (Moore, Interval Analysis, 1966).

#include "formula/graph.h"

namespace retrodict::impl {

/// Holds every value but NaN that an element can take. Either end may be infinite, and is included.
struct Interval {
  double lower = -kInfinity, upper = kInfinity;
  bool operator==(const Interval&) const = default;
};

/// One for each element of a node, or one for them all.
using Intervals = std::vector<Interval>;

/// Encloses each output, given enclosures of some inputs; the others may take any value. It costs
/// one scalar pass, less what is unbounded anyway, and it is loose where a variable occurs twice.
std::vector<Intervals> enclose(const std::vector<Node>& outputs,
                               const std::map<Node, Intervals>& inputs = {});

}  // namespace retrodict::impl
