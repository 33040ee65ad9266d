#pragma once

#include <map>
#include <set>

#include "problem/sources.h"

namespace retrodict::impl {

/// What became of an ODE's events, over all candidates and groups: for remarks on them.
struct EventRecord {
  /// A row of a table that is listed after an event's row, at the same time.
  struct Tie {
    const Datum* time = nullptr;  ///< the whole column
    size_t row = 0;
    auto operator<=>(const Tie&) const = default;
  };
  /// One of [[ode.events]].
  struct Use {
    bool happens = false;  ///< some amount may be other than 0
    std::set<std::string> tables;
    std::map<std::string, std::string>
        ungrouped;                              ///< those that lack the `by` column, with its name
    std::map<std::string, std::set<Tie>> ties;  ///< by the state that the event changes
  };
  std::map<const ConfigNode*, Use> uses;
  std::set<std::string> states_read;  ///< outside the ODE
};

}  // namespace retrodict::impl
