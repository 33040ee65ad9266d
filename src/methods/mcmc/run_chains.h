#pragma once

#include "contract/inference.h"
#include "methods/mcmc/chain_set.h"
#include "modes/search.h"

namespace retrodict::impl::mcmc {

/// Warms the chains up, runs them until the ESS is met, and adds the evidence where it is wanted.
Inference run_chains(const Search& search, const ChainPlan& plan, const Context& context);

}  // namespace retrodict::impl::mcmc
