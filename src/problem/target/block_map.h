#pragma once

// Standardises a prior whose location or scale is random, or which is a joint normal one.

#include "problem/target/parameterisation.h"

namespace retrodict::impl {

/// An affine map between a block of coordinates and its offset from the prior's location.
struct BlockMap {
  std::function<Node(Node)> to_offset, from_offset;
  Node log_stretch;
  std::function<Node(Node)> to_white;  ///< for a joint prior: L⁻¹ offset, from the block
};

/// `data` is null where nothing is known of them.
BlockMap block_map(const Distribution& prior, size_t size, const DataPull* data);

}  // namespace retrodict::impl
