#pragma once

// For a sloppy posterior, whose valleys no proposal fits, of a model whose gradient costs a run for
// each parameter: a population of Metropolis chains, and bridge sampling (docs/auto.md).

#include "contract/inference.h"
#include "modes/search.h"

namespace retrodict::impl {

/// The prior must be proper. Throws Stopped.
Inference run_population_from(const Search& search, const Context& context);

}  // namespace retrodict::impl
