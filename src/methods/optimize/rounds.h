#pragma once

#include "methods/optimize/expedition.h"

namespace retrodict::impl {

struct Survey {
  std::vector<Peak> peaks;  ///< in the target's coordinates, the best first
  bool saturated = true;
  std::optional<Stopped> stopped;  ///< why the budget ended it, if it did
};

/// The rules for a search of modes with these options.
ClimbRules climb_rules(const TargetTraits& traits, const SearchOptions& options);

/// Sends out rounds of starts from the prior until new peaks stop turning up. Throws Stopped only
/// if it knows no point with a density by then.
Survey survey_peaks(const TargetPtr& target, const SearchOptions& options, const ClimbRules& rules,
                    const Random& random);

}  // namespace retrodict::impl
