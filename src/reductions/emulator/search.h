#pragma once

#include "modes/search.h"
#include "reductions/emulator/policy.h"
#include "reductions/emulator/run_log.h"

namespace retrodict::impl {

/// What one search found for several candidates with the same parameters.
struct SharedSearch {
  struct Leader {
    CandidatePtr candidate;   ///< whose prior covers those of some others
    std::vector<Mode> modes;  ///< the heaviest first; none if no start had a likelihood
  };
  std::vector<Leader> leaders;
  size_t starts = 0, ends = 0;
  double unsearched = 1;    ///< as in Search
  bool settled = false;     ///< false: a mode may well have been missed
  std::string oscillating;  ///< a parameter with which the outputs oscillate, if there is one
  std::optional<Stopped> stopped;
};

/// Climbs from starts all over the priors, side by side in each round. `allowance` is the budget of
/// the search and of all that follows it.
SharedSearch search_in_rounds(const std::vector<CandidatePtr>& candidates, RunLog& log,
                              size_t allowance, const EmulatorPolicy& policy, const Budget& budget,
                              const Random& random);

}  // namespace retrodict::impl
