#pragma once

#include "contract/target.h"
#include "density/mixture.h"

namespace retrodict::impl::transport {

inline constexpr size_t kMostLatticeDimension = 4;

/// The trapezoid rule over the whole posterior.
struct Quadrature {
  Matrix points;
  Vector log_likelihood;
  Vector log_weights;  ///< their exponentials sum to the evidence
  /// The relative standard deviation of the 2ᵈ rules of twice the spacing that the nodes hold.
  double coarse_spread = kInfinity;
  double edge_share = 0;  ///< of the weight, at the furthest that a lattice may reach
  bool complete = true;   ///< false: it needed more nodes than are allowed
};

/// Each mode has a lattice, with `spacing` in its standard deviations, for its share of the
/// posterior under the modes' responsibilities. A lattice is turned and shifted at random, widens
/// far from its mode, and grows outwards for as long as it meets mass. Throws Stopped.
Quadrature integrate_on_lattices(const Target& target, const std::vector<Component>& modes,
                                 double spacing, Random random);

}  // namespace retrodict::impl::transport
