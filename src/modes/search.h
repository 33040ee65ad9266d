#pragma once

// The many-start search for a posterior's modes, with which nearly every method begins.

#include "contract/target.h"
#include "core/budget.h"
#include "core/random.h"

namespace retrodict::impl {

struct Mode {
  Vector point;
  double log_density = -kInfinity;  ///< log-likelihood + log prior
  /// The lower Cholesky factor of the Laplace covariance. It always exists: a direction with no
  /// curvature takes the prior's spread.
  Matrix factor;
  double log_mass = -kInfinity;  ///< the Laplace estimate of the evidence around this mode
  size_t arrivals = 1;           ///< starts that ended here
  bool converged = true;         ///< false: the climb stalled at a kink or an edge, or ran out
};

struct SearchOptions {
  bool thrifty = false;  ///< model runs are precious: few starts, dropped early when hopeless
  /// Starts in the first round, the user's among them; 0 chooses by dimension and cost. Further
  /// rounds follow while modes with mass keep turning up that only one start has reached.
  size_t starts = 0;
  double effort = 1;   ///< multiplies that choice, where starts are cheap
  bool sweep = false;  ///< also screen thousands of points, where they are cheap, for strays
  Matrix also_from;    ///< further starts, in the given target's coordinates
  bool recentre =
      true;  ///< let the search change the coordinates, see Target::partially_noncentred
  size_t most_evaluations = std::numeric_limits<size_t>::max();  ///< then it ends with what it has
};

struct Search {
  TargetPtr target;         ///< whose coordinates the modes are in
  std::vector<Mode> modes;  ///< distinct, the heaviest first; none if the model failed everywhere
  bool saturated = true;    ///< false: modes with mass were still turning up when it ended
};

/// Throws Stopped only if the budget ends before any point has a density.
Search find_modes(const TargetPtr& target, const SearchOptions& options, Budget& budget,
                  Random random);

}  // namespace retrodict::impl
