#pragma once

// With many groups the shared parameters are nearly Gaussian, but for a skew, or a long tail where
// a spread may be 0. This proposal is a product of the posterior's own sections along the axes of
// its Laplace fit, with heavier tails. It maps the unit cube, so it can take quasi-random points.

#include "modes/search.h"

namespace retrodict::impl::groups {

class AxisProposal {
 public:
  /// Nothing if the sections find no top near the mode, or no end, a cliff, a shelf or an arm.
  /// Throws Stopped.
  static std::optional<AxisProposal> fit(const Target& target, const Mode& mode);

  /// Gives the points, and their log densities.
  std::pair<Matrix, Vector> from_cube(Matrix uniforms) const;

  /// A density that is constant within each of its cells.
  struct Section {
    Vector edges, below;  ///< and the probability below each
  };

 private:
  Vector centre_;
  Matrix axes_;  ///< in columns
  double log_volume_ = 0;
  std::vector<Section> sections_;
};

}  // namespace retrodict::impl::groups
