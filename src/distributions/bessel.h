#pragma once

// Bessel functions and the exponential integral, as graph nodes. NaN where they are not real.

#include "formula/graph.h"

namespace retrodict::impl {

enum class Bessel { j, y, i, k };

/// Its derivative in x is exact, and that in the order comes from differences.
Node bessel(Bessel kind, Node order, Node x);

/// Ei(x). For x > 0, E₁(x) = −Ei(−x).
Node exponential_integral(Node x);

}  // namespace retrodict::impl
