#pragma once

#include "problem/forward_section.h"
#include "problem/ode_table.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// [ode], solved at the times that `scope` sees. `inputs` are those of its prediction, if any.
std::unique_ptr<ForwardSection> make_ode_section(OdeTable table, BuildContext& build, Scope& scope,
                                                 const NewInputs& inputs);

}  // namespace retrodict::impl
