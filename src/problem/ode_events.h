#pragma once

#include "problem/ode_scopes.h"

namespace retrodict::impl {

/// Adds the events and triggers of [[ode.events]] to a solve that has its start and rates.
void read_ode_events(OdeContext& context, const SolveKey& key, SolveScopes& scopes,
                     OdeGroup& group);

}  // namespace retrodict::impl
