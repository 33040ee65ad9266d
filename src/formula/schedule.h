#pragma once

// The order in which a tape computes its nodes, and where it keeps them.

#include <limits>

#include "formula/graph.h"
#include "formula/step.h"

namespace retrodict::impl {

/// Elements of a long vector that go through a run of steps together, so as to stay in the cache.
inline constexpr size_t kTile = 512;

struct Schedule {
  struct Slot {
    NodeData node;       ///< its arguments are positions in `values`
    size_t length = 0;   ///< of the vector that it works through tile by tile; 0 if it does not
    size_t loop = 0;     ///< tiled values with the same number share one loop
    size_t readers = 0;  ///< uses as an argument or an output
    bool local = false;  ///< only its current tile is kept
    Bundle bundle = Bundle::none;
  };
  std::vector<Slot> values;  ///< in the order of computing
  Indices inputs, outputs;
  size_t largest = 1;  ///< the size of the largest value that is not a constant

  /// Where each value starts in a block's memory, and last, that memory's size.
  Indices offsets(size_t width) const;
  /// A rough cost of one block.
  double nanoseconds(size_t width) const;
  /// The part of that which points can share only side by side: loops, and fetching large matrices.
  double shared_nanoseconds(size_t width) const;
};

Schedule make_schedule(const std::vector<Node>& inputs, const std::vector<Node>& outputs);

/// Whether a tiled node reads that argument tile by tile.
bool streams_argument(const NodeData& node, size_t argument, size_t argument_size);
/// Whether a tiled node writes its result tile by tile.
inline bool streams_result(Op op) { return !is_reduction(op) && op != Op::scatter; }

}  // namespace retrodict::impl
