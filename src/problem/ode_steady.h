#pragma once

// `steady` in [ode]: the equations that hold before the start.

#include "problem/ode_context.h"

namespace retrodict::impl {

/// Checks `steady`, and sets the context's `steady` and `steady_whole` if it has one.
void read_steady(OdeContext& context);

/// The value that `steady` gives a name, in the shape that the name has in `usual`; if it gives
/// one.
std::optional<Operand> steady_value(const OdeContext& context, Scope& usual,
                                    const std::string& name, const SourceLocation& place);

/// The rates with the time held at the start, and their comparisons as they are just before it.
std::vector<Node> held_before_start(const std::vector<Node>& rates, Node time, double start);

}  // namespace retrodict::impl
