#pragma once

// Every threshold by which a costly model is emulated (docs/small-budgets.md). A count of runs that
// depends on d, the number of parameters that reach the model, is given as a + b d.

#include "core/matrix.h"

namespace retrodict::impl {

struct EmulatorPolicy {
  size_t most_dimension = 30;    ///< beyond it, even a quadratic takes 500 runs
  size_t most_parameters = 120;  ///< with those that do not reach the model: the search is dense

  // The search
  double search_share = 0.55;         ///< of the budget, for the first starts
  double longest_search_share = 0.7;  ///< and with further ones
  size_t search_runs = 250, search_runs_per_dimension = 15;  ///< for the first, whatever the budget
  size_t steps_per_start = 6;                                ///< that are planned for
  size_t most_steps = 14;
  size_t most_settled_steps = 7;  ///< once the rest agree, a straggler is left to the emulator
  size_t screened_pairs = 16;     ///< of points from the priors, among which the starts are chosen
  double reach = 1.4;             ///< of half of those, in the prior's normal scores
  size_t most_leaders = 4;        ///< whose posteriors are climbed
  double least_covered = 0.5;  ///< of a prior that another leads, or of a posterior that is known
  double least_spanned = 0.8;  ///< of a prior, by the stored runs, for their search to serve it
  /// The share of the starts that may end alone: of all, and of those that reach weighty modes.
  double most_lone = 0.5, most_lone_weighty = 0.3;
  size_t probes = 24,
         least_runs_per_probe = 6;  ///< along lines, if the budget has so many to spare
  size_t least_starts = 4;          ///< one start misses a second mode always, and four often
  size_t most_first_starts = 12;    ///< eight missed one in 30 runs
  size_t most_starts = 24;
  double weighty = 7;  ///< in log mass: a mode this near the best must be reached twice
  size_t most_probed_dimension = 3;  ///< lines through the prior cover more too thinly
  size_t most_optima = 3;  ///< in that few dimensions, more are a sign of many: plain `auto` scans
  /// Outputs oscillate if their slope, over the prior's width, foresees so many times their change.
  double most_wiggles = 5;
  size_t always_tested_dimension = 6;  ///< for that; with more, only where the starts disagree

  // The fit
  size_t most_training_runs = 900;  ///< its cost grows as their cube
  size_t most_rank = 96;            ///< of the outputs

  size_t most_inherited_runs = 5000, most_inherited_values = 100'000'000;  ///< from the store

  // The rounds
  size_t first_runs_per_dimension = 2;        ///< from the Laplace fits
  size_t least_draws = 16, most_draws = 256;  ///< between two fits, whatever the round size
  size_t least_last_draws = 4;                ///< fewer are not worth a round
  size_t most_claimants = 8;                  ///< the candidates that one round draws from
  double doubted_share = 0.15;  ///< of a round may go where the emulator has not been tested,
  double least_doubt = 0.002;   ///< if so much of the posterior could be there
  size_t runs_per_dimension_foreseen = 10;  ///< until there are as many to judge by
  double growth = 0.15;  ///< a round has at least this share of the runs so far, to save fits
  /// The effective share of a round's draws for the posterior: the rest go into its tails.
  double draw_efficiency = 0.7;
  double least_verifying = 15;  ///< effective runs; fewer understate the error
  size_t most_pooled_rounds = 6;
  double most_untested_variance = 0.03;  ///< of a parameter, from outliers that may be spurious
  double most_spread = 0.7;  ///< of log(true / emulated likelihood), for the posterior to be right
  double most_quantity_error = 0.1;  ///< of a derived quantity, in its posterior sds
  double most_blindness = 3;         ///< in log-likelihood, at the run that fits the data best

  // Giving up
  size_t least_plain_runs = 3000;  ///< plain sampling gets nowhere with fewer
  size_t patience = 3;             ///< rounds in a row in which the emulator seems unable to work
  size_t trial_runs = 150, trial_runs_per_dimension = 40;  ///< drawn before its forecast counts
};

}  // namespace retrodict::impl
