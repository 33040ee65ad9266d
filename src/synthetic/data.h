#pragma once

// Data made from a supposed truth.

#include "problem/problem.h"

namespace retrodict::impl {

/// The given values, and draws from the prior for the rest. A parameter whose prior depends on a
/// given one is drawn with that value. Empty if a given value lies outside its prior's range.
Vector complete_from_prior(const Target& target, const Vector& given, Random& random);

/// `count` sets of observations at the same parameters. Empty where the model fails there.
std::vector<Observed> synthetic_observations(const Candidate& candidate, const Vector& parameters,
                                             size_t count, Random& random);

}  // namespace retrodict::impl
