#pragma once

// Annealed importance sampling from a reference to the posterior (Neal 2001). The particles are
// independent, and the mean of their weights is the evidence, whatever the schedule.

#include "reductions/field/dynamics.h"

namespace retrodict::impl {

struct AnnealingSchedule {
  Vector betas{1};   ///< rising to 1. A single one is plain importance sampling.
  Vector angles{1};  ///< of the move at each
  bool forces = false;

  size_t steps() const { return betas.size(); }
  /// The same path in that many steps.
  AnnealingSchedule with_steps(size_t count) const;
};

struct AnnealingPlan {
  AnnealingSchedule schedule;
  double log_evidence;  ///< the pilot's, which is rough
};
/// From a pilot run that adapts as it goes. Nothing if that would take over `most_runs`, or the
/// model fails at all its particles. Throws Stopped.
std::optional<AnnealingPlan> plan_annealing(const Reference& reference, size_t particles,
                                            double most_runs, const Random& random);

struct Annealed {
  Swarm swarm;
  Vector log_weights;
};
/// It takes `count` runs for each step. Throws Stopped.
Annealed anneal(const Reference& reference, const AnnealingSchedule& schedule, size_t count,
                const Random& random);

/// Of the finite values, from their quartiles, so that a few particles that got lost do not count.
double robust_variance(Vector values);

}  // namespace retrodict::impl
