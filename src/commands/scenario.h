#pragma once

// A supposed truth, and data made from it.

#include "commands/run.h"

namespace retrodict::impl {

struct Scenario {
  std::string candidate;        ///< empty for the first
  std::vector<std::string> at;  ///< NAME=VALUE for a parameter, with the value in TOML
};

/// The candidate's position. Throws InputError for a name that the problem lacks.
size_t scenario_candidate(const Problem& problem, const Scenario& scenario);

/// A value for each random parameter: the one given, or NaN. Throws InputError.
Vector given_parameters(const Target& target, const Scenario& scenario);

/// The given values, and draws from the prior for the rest. A parameter whose prior depends on a
/// given one is drawn with that value. Empty if a given value lies outside its prior's range.
Vector complete_from_prior(const Target& target, const Vector& given, Random& random);

/// `count` sets of observations at the same parameters. Empty where the model fails there.
std::vector<Observed> synthetic_observations(const Candidate& candidate, const Vector& parameters,
                                             size_t count, Random& random);

}  // namespace retrodict::impl
