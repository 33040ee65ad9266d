#pragma once

// From a distribution as written to a checked Distribution.

#include "distributions/distribution.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

/// Whose distribution it is.
struct Subject {
  std::string name;
  bool is_prior = false;
  std::optional<size_t> size;     ///< where it is known beforehand
  const Indices* kept = nullptr;  ///< where some of its elements are missing: the others
  bool checks_ranges = true;      ///< of constant arguments
  const std::map<std::string, CustomDistribution>* custom = nullptr;
  // As a parameter is declared; 0 and null for what is not given.
  size_t rows = 0;   ///< `rows`, or the number of groups
  size_t width = 0;  ///< `size`
  Labels groups;     ///< `by`

  /// With `by` alone, a scalar distribution gives a vector.
  bool is_matrix() const { return rows > 0 && (width > 0 || !groups); }
};

struct DistributionCall {
  Distribution distribution;
  Operand form;  ///< the shape, labels and uses of its arguments together
};

DistributionCall evaluate_distribution(const Expression& call, Scope& scope,
                                       const Subject& subject);

const std::vector<std::string>& distribution_names();

}  // namespace retrodict::impl
