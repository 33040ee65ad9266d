#pragma once

// The plan of a multifrontal Cholesky factorisation (Duff and Reid 1983). On a mesh the fill lies
// in many dense blocks, where SparseCholesky has only one.

#include "linalg/sparse_cholesky.h"

namespace retrodict::impl {

/// Consecutive columns of L that share their rows below the diagonal block.
struct Front {
  size_t first = 0, width = 0;
  Indices below;      ///< those rows, rising
  Indices in_parent;  ///< their places among the parent's columns, and then its `below`
  Indices children;
  struct Entry {
    std::uint32_t listed, column, row;  ///< the last two within the front
  };
  std::vector<Entry> entries;
};

struct FrontTree {
  /// Null if L would hold more than `most_values` numbers.
  static std::shared_ptr<const FrontTree> analyse(size_t size,
                                                  const CholeskyPattern::Entries& entries,
                                                  size_t most_values);

  Indices order;                ///< the rows of A, as they are eliminated
  std::vector<Front> fronts;    ///< each after its children
  std::vector<Indices> levels;  ///< fronts by height: those of one level are independent
  size_t values = 0;
  double nanoseconds = 0;  ///< a rough cost of one factorisation
};

}  // namespace retrodict::impl
