#pragma once

#include "formula/graph.h"

namespace retrodict::impl::groups {

/// The same values, with what is level within each group worked out once for the group, and not for
/// each of its rows: exp(u[group]) becomes exp(u)[group].
Node by_levels(Node node);

}  // namespace retrodict::impl::groups
