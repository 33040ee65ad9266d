#pragma once

// Which entries make up each candidate, once replacements and `each` are settled.

#include <set>

#include "problem/problem.h"

namespace retrodict::impl {

struct CandidateSpec {
  std::string name, family;
  double belief = 1;  ///< normalised
  SourceLocation place;
  NamedValues each;
  std::vector<Candidate::Tunable> tunables;
  /// Parameters stand in the order of their first appearance anywhere in the problem.
  std::vector<const ConfigNode*> parameters, model, likelihood, start, penalties;
  const ConfigNode* ode = nullptr;  ///< its own entries for [ode], if it has any
  std::set<std::string> of_rivals;  ///< every candidate's parameters and formulas
  size_t least_field = std::numeric_limits<size_t>::max();  ///< see FieldRule

  /// The value of a parameter that `each` or `tune` sets.
  std::optional<double> setting(const std::string& parameter) const;
};

/// The specs point into `root`.
std::vector<CandidateSpec> read_candidate_specs(const ConfigNode& root);

}  // namespace retrodict::impl
