#pragma once

// What [ode] and a PEtab problem share in putting an OdeDefinition together.

#include "core/config_node.h"
#include "forward/ode/ode.h"

namespace retrodict::impl {

/// rtol bounds the error of one step; the errors of many, and of interpolating, come to more.
inline constexpr double kGlobalOverLocalError = 10;

/// From the keys of [ode]. `factor` scales the tolerances.
OdeSettings read_ode_settings(const ConfigNode& table, double factor);

/// The nodes that say what a solve is.
std::vector<Node> signature(const OdeGroup& group, Graph& graph);

/// Equal only for models that give the same outputs from the same inputs.
std::vector<Node> identity_of(const OdeDefinition& definition, Graph& graph);

}  // namespace retrodict::impl
