#pragma once

// The search where local runs are not enough: griddy Gibbs chains (Ritter and Tanner 1992) scan
// whole lines through the prior, and local runs start from the peaks that they pass.

#include "modes/local_runs.h"

namespace retrodict::impl {

/// Whether the residuals at a point are far larger than noise of a known size allows.
bool misfits(ScaledObjective& objective, const Vector& point, double score);

/// Why the modes that are known may not be all, in words; empty where nothing suggests it. It looks
/// along one coarse line for each coordinate, and climbs from any other peak there.
std::string sign_of_trouble(LocalRuns& runs, const Random& random);

struct ScanOutcome {
  bool saturated = false;  ///< the last generations found nothing new
  double unresolved = 0;   ///< see Line
  size_t chains = 0;
  size_t forked_axes = 0;  ///< along which a mode has a weighty neighbour
};

/// The coordinates that scans go along; none where there are too many.
Indices scanned_axes(const TargetTraits& traits, const SearchPolicy& policy);

/// Adds to the runs' modes, within `most` further model runs. Throws Stopped.
ScanOutcome scan_for_modes(LocalRuns& runs, size_t most, const Random& random);

}  // namespace retrodict::impl
