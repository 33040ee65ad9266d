#pragma once

// The search where an ODE has many parameters that are known only to within decades. Most local
// runs then end on a plateau or a bound, so it takes many, and cheap ones (docs/optimisation.md).

#include "modes/local_runs.h"

namespace retrodict::impl {

/// Whether the target is of that kind.
bool is_sloppy(const Target& target);

/// Maximises the likelihood, or with `with_prior` the posterior density, on the target's coarse
/// form. Local runs on the target itself then start from the best ends, and from `also_from`.
/// Gives nothing if no start had a density. Throws Stopped if the budget ends before one has.
std::optional<Search> survey_modes(const TargetPtr& target, bool with_prior,
                                   const SearchOptions& options, LocalRunRules rules,
                                   const Random& random);

}  // namespace retrodict::impl
