#pragma once

// A supposed truth, as the user gives it.

#include "commands/run.h"
#include "synthetic/data.h"

namespace retrodict::impl {

struct Scenario {
  std::string candidate;        ///< empty for the first
  std::vector<std::string> at;  ///< NAME=VALUE for a parameter, with the value in TOML
};

/// The candidate's position. Throws InputError for a name that the problem lacks.
size_t scenario_candidate(const Problem& problem, const Scenario& scenario);

/// A value for each random parameter: the one given, or NaN. Throws InputError.
Vector given_parameters(const Candidate& candidate, const Scenario& scenario);

}  // namespace retrodict::impl
