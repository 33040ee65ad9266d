#pragma once

#include "commands/scenario.h"
#include "report/simulation.h"

namespace retrodict::impl {

/// Synthetic data: the parameters that the scenario does not give are drawn from the prior, afresh
/// for each of the `count` data sets.
Simulation simulate_problem(const Description& description, const RunOptions& options,
                            const Scenario& scenario, size_t count);

}  // namespace retrodict::impl
