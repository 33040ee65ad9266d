#pragma once

#include "commands/scenario.h"
#include "report/asymptotics.h"

namespace retrodict::impl {

/// Measures how the posterior nears N(θ̂, inverse Fisher information) as synthetic data grow more
/// informative. `routes` may name noise, repeats and observations; empty chooses by the likelihood.
Asymptotics study_asymptotics(const Description& description, const RunOptions& options,
                              const Scenario& scenario, const std::vector<std::string>& routes);

}  // namespace retrodict::impl
