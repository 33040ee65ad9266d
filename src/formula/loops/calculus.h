#pragma once

// Roots and integrals of a scalar formula `f` of the scalar input `x`. The limits are scalars.

#include "formula/graph.h"

namespace retrodict::impl {

/// NaN unless f changes sign between the limits, and not by a pole.
Node root(Node f, Node x, Node lower, Node upper);

/// A limit may be infinite. NaN where it does not converge.
Node integral(Node f, Node x, Node lower, Node upper);

}  // namespace retrodict::impl
