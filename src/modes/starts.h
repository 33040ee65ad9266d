#pragma once

// Where local runs begin. Points are in the objective's coordinates.

#include "modes/local_runs.h"

namespace retrodict::impl {

/// Up to `count` points, chosen among `pairs` mirrored pairs from the prior. Half are taken as
/// they come, since a narrow peak's basin may lie low. The others are the highest and, in a `first`
/// round, the most isolated. `best` keeps the highest point seen.
Matrix scattered_starts(ScaledObjective& objective, size_t count, size_t pairs, bool first,
                        Mode& best, Random random);

/// A basin can be far too small for any start to fall in. But a point in it is higher than the
/// known modes explain, and one evaluation shows that. Gives a few such among `count` points.
Matrix unexplained_points(ScaledObjective& objective, const std::vector<Mode>& modes, size_t count,
                          Random random);

/// How far each point stands above the highest of the modes' Laplace fits.
Vector excess_over(const std::vector<Mode>& modes, const Matrix& points,
                   const Vector& log_densities);

/// Where a run on the likelihood alone ends, from `from`: a mode at the data may lie so far out in
/// the prior that no start falls near it. Empty if it gains nothing.
Vector likelihood_optimum(ScaledObjective& objective, const Mode& from, LocalRunRules rules);

/// For flat priors with no [start]: the ends of local runs from many orders of magnitude, in the
/// target's coordinates and the best first.
std::vector<Mode> optima_over_magnitudes(const TargetPtr& target, const LocalRunRules& rules,
                                         Random random);
/// A scale for each coordinate near such a point.
Vector scale_near(const TargetTraits& traits, const Vector& point);

/// The coordinates that a [start] leaves out. While they are at their centres, the given ones may
/// have no effect, and a local run would wander from them.
Indices start_gaps(const TargetTraits& traits);

/// The [start], with each gap in turn at the best place of a coarse line. Throws Stopped.
Vector completed_start(ScaledObjective& objective, const Random& random);

}  // namespace retrodict::impl
