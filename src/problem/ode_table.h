#pragma once

#include <optional>

#include "core/config_node.h"

namespace retrodict::impl {

/// [ode] as one candidate has it: the shared entries, with its own put in.
struct OdeTable {
  ConfigNode entries;
  /// The description's own nodes, by which an event that candidates share is known as one.
  std::vector<const ConfigNode*> events;
};

/// `own` is the candidate's `ode`, or null. Nothing where it has no equations.
std::optional<OdeTable> read_ode_table(const ConfigNode& root, const ConfigNode* own);

/// The entries that name the candidate's states.
std::vector<const ConfigNode*> ode_states(const ConfigNode& root, const ConfigNode* own);

}  // namespace retrodict::impl
