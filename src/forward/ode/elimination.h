#pragma once

// The plan of a sparse LU factorisation with pivots on the diagonal, which every lane follows.

#include <cstdint>
#include <optional>

#include "core/matrix.h"

namespace retrodict::impl {

/// Rows and columns are in the order of the pivots. The factors' entries run through the rows.
struct Elimination {
  using List = std::vector<std::uint32_t>;
  List order;                ///< the element of each row
  List row_starts, columns;  ///< compressed rows, with their fill
  List diagonals;            ///< the entry of each pivot
  /// Entry e loses the products of the pairs of entries from product_starts[e] to the next's.
  List product_starts, products;

  size_t entries() const { return columns.size(); }
};

/// `pattern` has the columns of each row. The pivots are chosen by Markowitz's rule (1957), for the
/// least work. Gives nothing if that is more than `most_products`.
std::optional<Elimination> plan_elimination(const std::vector<Indices>& pattern,
                                            size_t most_products);

/// A colour for each column, such that no row has two columns of one colour (Curtis, Powell and
/// Reid 1974). One directional derivative then gives all the columns of a colour.
Indices colour_columns(const std::vector<Indices>& pattern);

}  // namespace retrodict::impl
