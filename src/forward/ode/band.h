#pragma once

#include "forward/ode/function.h"

namespace retrodict::impl {

/// An order of the states' elements in which the Jacobian is a band, as for the method of lines.
struct Band {
  Indices order;
  size_t reach = 0;  ///< the furthest that an entry lies from the diagonal

  bool is_narrow() const { return 3 * reach + 1 < order.size(); }
};

/// It is found at one arbitrary point. An entry that it misses only slows the stiff solver.
Band find_band(const OdeFunction& rates, const Indices& state_sizes);

}  // namespace retrodict::impl
