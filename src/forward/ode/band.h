#pragma once

#include "formula/graph.h"

namespace retrodict::impl {

/// An order of the states' elements in which the Jacobian is a band, as for the method of lines.
struct JacobianBand {
  Indices order;
  size_t reach = 0;  ///< no entry lies further than this from the diagonal
};

/// From the form of the formulas, so it holds at every point.
JacobianBand find_band(const std::vector<Node>& states, const std::vector<Node>& rates);

/// Likewise, the elements that each rate depends on, in rising order. For a large system it is the
/// band, and it is empty if that is wide.
std::vector<Indices> find_pattern(const std::vector<Node>& states, const std::vector<Node>& rates,
                                  const JacobianBand& band);

}  // namespace retrodict::impl
