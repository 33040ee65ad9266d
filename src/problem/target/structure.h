#pragma once

#include "contract/structure.h"
#include "problem/model.h"

namespace retrodict::impl {

/// The caller holds the graph's mutex.
Structure read_structure(const Model& model);

/// Whether the operations that lead from `source` to `node` keep it affine.
bool is_affine(Node node, Node source);

}  // namespace retrodict::impl
