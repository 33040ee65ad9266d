#pragma once

// Every threshold by which `auto` decides (docs/auto.md). An inefficiency is n / ESS: the draws
// that one effective draw takes. A share is of a proposal's draws.

#include "modes/policy.h"
#include "reductions/reduction.h"

namespace retrodict::impl {

struct Policy {
  SearchPolicy search;
  ReductionPolicy reduction;

  // The shared pool
  /// So many candidates are each reduced, though they could share a pool. That removes their
  /// ridges, for up to this many times the runs.
  size_t most_reduced_alike = 4;
  size_t most_leaders = 16;  ///< in one pool, whose cost grows as their square
  /// A candidate follows others, with no runs of its own, if its posterior is nowhere this many
  /// times denser than theirs, and their draws are worth `follower_ess` + 10d to it.
  double most_excess = 20;
  double follower_ess = 30;
  size_t most_fitted_followers = 16;  ///< get a proposal of their own, the worst served first
  size_t budget_parts = 8;            ///< a candidate's exploration may take a part of what is left
  double most_topping_draws = 150;    ///< if stored draws lack more, an emulator takes fewer runs

  // Adaptation
  size_t most_modes = 256;   ///< each costs its own Gaussian at every draw
  size_t first_round = 400;  ///< draws, and 20 more for each coordinate and each mode
  double round_growth = 1.5;
  size_t most_rounds = 7;
  size_t unresolved_rounds = 2;  ///< where peaks are too close to scan: the result is only a guess
  double laplace_inefficiency = 1.3;    ///< below it the Laplace fits do as they are
  double adequate_inefficiency = 1.35;  ///< the defensive parts allow little better
  double least_saving = 4;  ///< in rounds: another is drawn only if it could save as many draws
  /// A refit is used untested only after a round this good, or a little worse for a `fair_misfit`.
  double near_inefficiency = 1.9, near_fair_inefficiency = 2.5;
  /// Below it, one stalled round ends the adaptation if measuring would cost less than it has.
  double tolerable_inefficiency = 3;
  /// Above it, importance sampling gives way to another route. A chain pays hundreds of gradients
  /// for an effective draw, but is the safer of the two.
  double most_inefficiency = 12, most_inefficiency_without_gradient = 60;
  /// Above it, with too many parameters for any map, the chains take over at once.
  double hopeless_inefficiency = 100;
  double least_lost_mode = 0.15;  ///< of the mass: doubted if the draws give it a hundredth of that

  // Fitted proposals
  double least_tail_share = 0.2;   ///< of each fit, for its Student t twin
  double first_tail_share = 0.35;  ///< before any draw; in over 20 dimensions nearly all would miss
  size_t most_components = 24;     ///< of the Gaussian mixture, beyond one for each mode
  size_t em_passes = 2;
  size_t most_quadratic_dimension = 60;   ///< its stepwise regression grows as d⁴
  size_t most_flow_modes = 8;             ///< no smooth map joins more
  size_t most_triangular_dimension = 12;  ///< its unknowns grow as d³
  bool always_triangular = false;  ///< otherwise only where the draws saved repay the fit's time
  size_t triangular_points = 6;    ///< for each unknown
  /// Half the variance of log(posterior / fit), for a fit that is all but exact, and a fair one.
  double close_misfit = 0.003, fair_misfit = 0.05;
  /// Such a fit knows of mass beyond the pilot, which cannot speak for it.
  double close_share = 0.45, fair_share = 0.15;

  // Defensive proposals
  double prior_share = 0.02;            ///< bounds every weight
  double most_prior_share = 0.25;       ///< where the prior is itself a fair proposal
  double axes_share = 0.06;             ///< for plateaus; halved by a fair fit
  size_t most_defended_dimension = 20;  ///< beyond it, wide draws all miss
  double tempered_share = 0.15, fair_tempered_share = 0.15, unsettled_tempered_share = 0.35;

  // Proposals that cost model runs of their own
  size_t most_profiled_axes = 8;  ///< with more, only hyperparameters are traced
  size_t most_profiled_dimension = 40;
  double profile_misfit = 0.003;  ///< a better fit has no arm that it does not know of
  double profiles_share = 0.1;
  double tempering_inefficiency = 2.5;
  bool tempers_on_doubt = true;  ///< tempering explores on its own, so it can find lost modes
  size_t most_tempered_dimension = 30;
  size_t tempers_first_dimension = 12;  ///< up to here, tempering is quicker than training a flow
  size_t particles = 1000;              ///< and 50 more for each coordinate
  double particles_share = 0.12;
  double most_neglected_particles = 0.003;  ///< that the proposal may all but never reach
  double training_inefficiency = 8;
  size_t least_trained_dimension = 5, most_trained_dimension = 32;  ///< a mixture does below
  bool trains_only_on_curves = true;  ///< else a chain would be done before the training

  // Measuring
  bool counts_exploring_rounds = false;  ///< saves runs, but gives up a check on the fit
  size_t least_round = 16;
  double most_overrun = 4;  ///< times the foreseen draws; then the proposal is fitted again
  size_t most_tries = 4;

  // Other routes
  size_t most_chain_modes = 16;    ///< with more, tempering goes first
  size_t least_route_runs = 2000;  ///< neither chains nor tempering get anywhere with fewer
  double least_usable_ess = 30;    ///< with fewer draws, a Laplace fit is the better answer
  /// Unless they are a chain's, and the exploring draws have shown that fit to be poor.
  double least_chain_ess = 10;
};

/// The thrifty preset spends processor time to save model runs.
inline Policy auto_policy(bool thrifty) {
  if (!thrifty) return {};
  return {.search = search_policy(true),
          .reduction = {.most_sharers_per_parameter = 1, .emulates = true},
          .most_reduced_alike = 1,
          .first_round = 100,
          .most_rounds = 10,
          .adequate_inefficiency = 1.6,
          .least_saving = 1.5,
          .most_inefficiency = 60,
          .least_tail_share = 0.1,
          .em_passes = 6,
          .always_triangular = true,
          .triangular_points = 20,
          .fair_tempered_share = 0.08,
          .profile_misfit = 0.05,
          .tempering_inefficiency = 30,
          .tempers_on_doubt = false,
          .tempers_first_dimension = 0,
          .particles = 200,
          .training_inefficiency = 3,
          .trains_only_on_curves = false,
          .counts_exploring_rounds = true,
          .least_round = 64,  // keeps a simulator's workers busy
          .most_overrun = 2};
}

/// For a reduction's stand-in for a costly model. It is smooth, its modes are mostly known, and it
/// is solved again after each round.
inline Policy stand_in_policy(bool rough) {
  Policy policy{.search = search_policy(rough)};
  policy.search.scan_nanoseconds = rough ? 0 : 1e8;
  policy.search.least_scan_runs = 3000;
  policy.search.least_scan_share = 0;
  policy.search.further_nanoseconds = rough ? 0 : 5e7;
  if (!rough) return policy;
  policy.most_modes = policy.most_components = 12;
  policy.most_rounds = 5;
  policy.tempers_on_doubt = false;
  policy.most_tries = 2;
  return policy;
}

}  // namespace retrodict::impl
