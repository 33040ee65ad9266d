#pragma once

#include "contract/inference.h"
#include "methods/mcmc/chain_set.h"

namespace retrodict::impl::mcmc {

/// Where chains begin.
struct ChainStart {
  TargetPtr target;
  std::vector<Component> modes;
  Matrix points;  ///< one for each chain; empty to scatter them about the modes
};

/// For a posterior whose top lies far up a funnel, and so says nothing of its bulk. Chains from
/// scattered starts find that bulk, and the coordinates that suit it. Each keeps its own point, so
/// any that have found different modes will fail to mix. Throws Stopped.
ChainStart start_from_pilot(TargetPtr target, ChainPlan plan, const Context& context);

}  // namespace retrodict::impl::mcmc
