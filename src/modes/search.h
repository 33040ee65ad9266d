#pragma once

// The search for a posterior's modes, with which nearly every method begins (docs/auto.md).

#include "contract/target.h"
#include "core/budget.h"
#include "core/random.h"
#include "linalg/covariance.h"
#include "modes/policy.h"

namespace retrodict::impl {

struct Mode {
  Vector point;
  double log_density = -kInfinity;  ///< log-likelihood + log prior
  /// Of the Laplace fit. It always exists: a direction with no curvature takes the prior's spread.
  Covariance covariance;
  double log_mass = -kInfinity;  ///< the Laplace estimate of the evidence around this mode
  size_t arrivals = 1;           ///< local runs that ended here
  bool converged = true;         ///< false: the run stalled at a kink or an edge, or ran out
  bool from_start = false;       ///< the user's own start led here
  bool ran_out = false;          ///< of steps, and was still climbing
  bool low_rank = false;         ///< the fit is diagonal plus low rank, and dense work too dear

  /// Sets the covariance, and the mass that goes with it.
  void fit(Covariance laplace) {
    covariance = std::move(laplace);
    log_mass = log_density + 0.5 * point.size() * kLogTwoPi + covariance.log_root_determinant();
  }
  /// From the mode, in sds of its fit.
  double distance(const Vector& other) const;
  /// Counts the runs that came to another as its own.
  void take_in(const Mode& other);
};

enum class Scans { never, on_trouble };

struct SearchOptions {
  SearchPolicy policy;
  /// Starts in the first round, the user's among them; 0 chooses by dimension and cost. Further
  /// rounds follow while modes with mass keep turning up that only one start has reached.
  size_t starts = 0;
  /// For a sampler, which has no other way to find a mode and goes on to spend far more: more
  /// starts where they are cheap, and a screen of points for any that the modes do not explain.
  bool thorough = false;
  Scans scans = Scans::never;
  Matrix also_from;      ///< further starts, in the given target's coordinates
  bool recentre = true;  ///< let the search change the coordinates: Target::partially_noncentred
  /// For a method that can run chains along gradients. In many dimensions the search then does
  /// without dense matrices, and leaves a funnel to the chains.
  bool for_chains = false;
  size_t most_evaluations = std::numeric_limits<size_t>::max();  ///< then it ends with what it has
};

struct Search {
  TargetPtr target;         ///< whose coordinates the modes are in
  std::vector<Mode> modes;  ///< distinct, the best first; none if the model failed everywhere
  bool saturated = true;    ///< false: modes with mass were still turning up when it ended
  bool cut_short = false;   ///< its share of the budget ended first
  bool unresolved = false;  ///< peaks lay closer together than the scans could afford to look
  /// Most runs reached no top, and ended each in a place of its own, as they do up the
  /// neck of a funnel. Their ends are no modes, and only chains can find the posterior's bulk.
  bool in_funnel = false;
  /// An estimate of the share of the prior that drains to modes not yet seen.
  double unsearched = 1;
  size_t starts = 0;
  std::string scanned_for;  ///< the sign of trouble that led to scans; empty where there were none
  std::optional<Stopped> stopped;  ///< why the budget ended it, if it did

  bool is_low_rank() const { return !modes.empty() && modes.front().low_rank; }
};

/// After n starts have found k modes, unseen basins are expected to cover k (k + 1) / n² of the
/// prior (Boender and Rinnooy Kan 1987).
double unseen_share(double modes, double starts);

/// The largest share of the mass in one of `modes` that those known `before` do not explain.
double heaviest_new_share(const std::vector<Mode>& modes, const std::vector<Mode>& before);

/// Throws Stopped only if the budget ends before any point has a density.
Search find_modes(const TargetPtr& target, const SearchOptions& options, Budget& budget,
                  Random random);

}  // namespace retrodict::impl
