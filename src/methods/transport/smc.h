#pragma once

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

/// Tempered sequential Monte Carlo from a proper prior, until the tolerance and the ESS are met.
Inference run_smc(const TargetPtr& target, const Context& context);

struct Search;

/// The same from a search already made, as `auto` has.
Inference run_smc_from(const Search& search, const Context& context);

}  // namespace retrodict::impl
