#pragma once

// The formulas of [ode] as one solve sees them.

#include "problem/ode_context.h"

namespace retrodict::impl {

/// With no times yet.
struct SolveEquations {
  OdeGroup group;
  std::optional<OdeGroup> before_start;  ///< the run to the steady state, if there is one
};

/// Throws InputError.
SolveEquations read_ode_group(OdeContext& context, const SolveKey& key);

}  // namespace retrodict::impl
