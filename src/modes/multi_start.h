#pragma once

#include "modes/local_runs.h"

namespace retrodict::impl {

struct ModeSet {
  std::vector<Peak> peaks;  ///< in the target's coordinates, the best first
  bool saturated = true;
  std::optional<Stopped> stopped;  ///< why the budget ended it, if it did
};

/// The rules for a search of modes with these options.
LocalRunRules local_run_rules(const TargetTraits& traits, const SearchOptions& options);

/// Sends out rounds of starts from the prior until new peaks stop turning up. Throws Stopped only
/// if it knows no point with a density by then.
ModeSet multi_start(const TargetPtr& target, const SearchOptions& options,
                    const LocalRunRules& rules, const Random& random);

}  // namespace retrodict::impl
