#pragma once

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

// Each gives an evidence, by bridge sampling, where the prior is proper and the context is
// ranking candidates or sets a tolerance.
Inference run_metropolis(const TargetPtr& target, const Context& context);
Inference run_pcn(const TargetPtr& target, const Context& context);
Inference run_mala(const TargetPtr& target, const Context& context);
Inference run_nuts(const TargetPtr& target, const Context& context);

struct Search;

/// The same from a search already made, as `auto` has.
Inference run_nuts_from(const Search& search, const Context& context);

}  // namespace retrodict::impl
