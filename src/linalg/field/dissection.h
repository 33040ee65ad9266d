#pragma once

#include "linalg/sparse_matrix.h"

namespace retrodict::impl {

/// An order of elimination by nested dissection, with levels of breadth-first searches for its
/// separators (George and Liu 1978). `graph` is symmetric. It suits meshes and wide stencils, and
/// not graphs with hubs.
Indices dissection_order(const SparsePattern& graph);

}  // namespace retrodict::impl
