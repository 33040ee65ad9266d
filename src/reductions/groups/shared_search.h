#pragma once

// The search for the modes of the shared parameters. Its gradient is not quite its value's, so runs
// stall all over the top of one hill, and are merged.

#include "modes/search.h"

namespace retrodict::impl::groups {

/// `stride` is that of the sample of groups. Throws Stopped only if it knows no point with a
/// density by then.
Search search_shared(const TargetPtr& approximation, size_t starts, size_t stride, Matrix given,
                     const Random& random);

/// After a search on every so many groups: drops the modes that all of them could not favour.
void keep_rivals(Search& search, size_t stride, size_t groups);

/// Drops the modes from which `exact` has no valley on the way to the highest: noise in the
/// approximation made them. Throws Stopped.
void join_by_ridges(const Target& exact, Search& search);

/// Moves each mode to the top of a target that is much like its own. Throws Stopped.
Search climb_again(const TargetPtr& approximation, Search search);

}  // namespace retrodict::impl::groups
