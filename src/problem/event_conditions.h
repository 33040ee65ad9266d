#pragma once

#include "problem/ode_scopes.h"

namespace retrodict::impl {

/// An event's `when`, as 1 or 0. Refuses a condition whose turning true a solver could not find.
/// `group` has its rates.
Node read_condition(const ConfigNode& when, const OdeContext& context, SolveScopes& scopes,
                    const OdeGroup& group);

}  // namespace retrodict::impl
