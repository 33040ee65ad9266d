#pragma once

// Formulas of an input that is known only to a relative error, as an ODE's states are. Where such
// a formula is a difference, its error can carry it across a bound that its true value respects.

#include "formula/graph.h"

namespace retrodict::impl {

struct Inexact {
  Node input;  ///< unset where everything is exact
  double relative_error = 0;

  /// `x`, but reflected at 0 where it lies below by no more than its error.
  Node at_least_zero(Node x) const;
  /// Likewise at 1, from above.
  Node at_most_one(Node x) const;
};

}  // namespace retrodict::impl
