#pragma once

// Every threshold of the search for modes. Costs are in nanoseconds, judged from the model's size
// and never timed, so that a run repeats exactly.

#include "core/matrix.h"

namespace retrodict::impl {

struct SearchPolicy {
  // Local runs
  size_t patience = 6;      ///< steps before a run can be given up as hopeless; twice for L-BFGS
  size_t most_steps = 200;  ///< and three more for each coordinate
  double negligible = 20;   ///< a mode this far below the best, in log mass, is of no account
  double weighty = 7;  ///< one within this of the best, a thousandth of its mass, must be found

  // Many dimensions
  /// Above this many parameters, a search for chains takes L-BFGS steps in a hierarchy, and
  /// wherever a scoring step would cost as much as `dear_scoring_steps` of them.
  size_t most_scored_dimension = 40;
  double dear_scoring_steps = 50;
  size_t most_dense_dimension = 200;      ///< above it, such a search tries a low-rank fit first
  double low_rank_misfit = 0.5;           ///< below it, a dense fit would be no better a proposal
  size_t most_measured_dimension = 1500;  ///< above it, no search can afford a dense fit
  size_t least_funnel_ends = 3;           ///< separate ends of runs that reached no top

  // Rounds of starts
  size_t least_starts = 8;         ///< one start misses a second mode always, and eight seldom
  size_t most_first_starts = 32;   ///< where they are cheap; in few dimensions, 12 + 2d
  double first_nanoseconds = 4e6;  ///< for one step of all the first starts
  size_t screened_pairs = 2;       ///< of points, for each start that is chosen among them
  size_t most_starts = 512;
  double further_nanoseconds = 2e8;  ///< for further rounds of starts
  size_t least_further_runs = 0;     ///< allowed for them whatever they cost
  /// Starts go on until the basins not yet seen are expected to cover less of the prior than this.
  double unseen_share = 1.0 / 128;
  double unseen_share_of_two = 1.0 / 128;  ///< the same for two modes, often mirror images
  /// Modes that one start alone has reached may hold this much of the mass, in a long search.
  double most_lone_mass = 0.005;

  // Cheap looks for what the starts have missed
  double screen_nanoseconds = 3e6;  ///< for points that stand higher than the known modes explain
  size_t most_screened = 2000;
  size_t likelihood_steps = 25;  ///< of a run on the likelihood alone, towards a mode at the data
  bool seeks_broad_base = true;  ///< under a lone narrow peak, along rays
  size_t probe_points = 4;       ///< in each stretch of a line through the best mode; 0 for none

  // Scans, where there are signs of trouble
  size_t most_scanned_axes = 12;  ///< lines cover a space of more dimensions too thinly to help
  double conflict_score = 3.5;    ///< a mode this many sds out in the prior, or in its residuals
  size_t scan_points = 8;         ///< in each stretch of a line, before it is refined
  size_t scan_chains = 4;         ///< from the prior, in each generation
  size_t quiet_generations = 2;   ///< in a row that find nothing new end the scans
  double new_mode_share = 0.01;   ///< of the mass: lighter modes are left to the defensive draws
  size_t first_peaks = 4;         ///< of each line are climbed; twice as many while that finds mass
  /// For a corner that steps cut off: a dozen fall in one that holds 0.5% of the prior, and about
  /// half of those stay in it.
  size_t corner_starts = 1024;
  size_t typical_steps = 25;  ///< of a local run, to foresee what those will cost
  double scan_nanoseconds = 1.5e9;
  size_t least_scan_runs = 20'000;  ///< allowed whatever they cost
  double least_scan_share = 0.002;  ///< of the search's budget, so that raising that helps
  /// With a second peak along more, the modes are all their combinations: only starts can vouch.
  size_t most_forked_axes = 3;
  /// Of the prior along one parameter, where peaks may lie closer than the finest scan.
  double most_unresolved = 0.02;

  // Improper priors with no [start]
  size_t magnitude_starts = 48;
};

/// The thrifty preset spends few model runs unless there are signs of trouble.
inline SearchPolicy search_policy(bool thrifty) {
  if (!thrifty) return {};
  return {.patience = 3,
          .most_steps = 90,
          .first_nanoseconds = 0,
          .screened_pairs = 1,
          .further_nanoseconds = 0,
          .least_further_runs = 3000,
          .unseen_share_of_two = 1.0 / 32,
          .screen_nanoseconds = 0,
          .likelihood_steps = 12,
          .seeks_broad_base = false,
          .probe_points = 1,
          .scan_points = 2,
          .scan_chains = 2,
          .first_peaks = 2,
          .scan_nanoseconds = 0,
          .least_scan_runs = 100'000,
          .least_scan_share = 0.05,
          .magnitude_starts = 8};
}

}  // namespace retrodict::impl
