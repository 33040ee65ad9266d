#pragma once

#include "reductions/emulator/history.h"
#include "reductions/reduction.h"

namespace retrodict::impl {

/// What the campaigns on one model share.
struct Workshop {
  const Context& context;
  const EmulatorPolicy& policy;
  const RouteSolver& solver;
  RunLog log;
  History history;
};

/// Solves candidates that have one input_map_key, within `allowance` runs: search, and then in each
/// round fit, solve, draw, run and verify.
Reduced run_campaign(const std::vector<CandidatePtr>& candidates, Workshop& workshop,
                     size_t allowance);

}  // namespace retrodict::impl
