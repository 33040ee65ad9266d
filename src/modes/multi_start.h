#pragma once

#include "modes/local_runs.h"

namespace retrodict::impl {

/// The rules for a search of modes with these options.
LocalRunRules local_run_rules(const TargetTraits& traits, const SearchOptions& options);

/// Sends out rounds of starts from the prior until new modes stop turning up, then scans where
/// there are signs of trouble. Throws Stopped only if it knows no point with a density by then.
Search multi_start(const TargetPtr& target, const SearchOptions& options,
                   const LocalRunRules& rules, const Random& random);

}  // namespace retrodict::impl
