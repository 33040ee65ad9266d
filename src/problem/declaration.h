#pragma once

// A parameter's entry: its distribution, and the keys `size`, `rows`, `by` and `ordered`.

#include "problem/build_context.h"
#include "problem/language/distribution_call.h"

namespace retrodict::impl {

/// The prior, and the parameter's shape and labels. `law` is the entry itself or its `dist`.
DistributionCall read_prior(const ConfigNode& entry, const ConfigNode& law, Scope& scope,
                            BuildContext& build);

/// The shape and labels that the entry of a fixed value declares.
Operand form_of_fixed(const ConfigNode& entry, Scope& scope, BuildContext& build);

}  // namespace retrodict::impl
