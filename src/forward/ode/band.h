#pragma once

#include <algorithm>

#include "formula/graph.h"

namespace retrodict::impl {

/// An order of the states' elements in which the Jacobian is a band, as for the method of lines.
struct JacobianBand {
  Indices order;
  size_t reach = 0;  ///< no entry lies further than this from the diagonal

  /// Columns this far apart share no row.
  size_t period() const { return std::min(order.size(), 2 * reach + 1); }
};

/// From the form of the formulas, so it holds at every point.
JacobianBand find_band(const std::vector<Node>& states, const std::vector<Node>& rates);

}  // namespace retrodict::impl
