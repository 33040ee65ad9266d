#pragma once

#include <map>

#include "importance/weighted_sample.h"

namespace retrodict::impl {

/// Points that several parameterisations can look at. Densities are compared in the user's own
/// parameters, since supports differ; each one's coordinates are worked out once.
class SharedPoints {
 public:
  explicit SharedPoints(Matrix values) : parameters(std::move(values)) {}
  SharedPoints(const Target& target, Matrix points);

  Matrix parameters;

  const Mapped& in(const Target& target);
  // These give densities of the parameters; −∞ at a point that the target does not reach.
  Vector of_parameters(const Target& target, Vector log_density);
  Vector log_density(const Target& target, const Density& density);
  Vector log_prior(const Target& target);
  /// A row for each.
  Matrix log_priors(const std::vector<TargetPtr>& targets);

  /// As a sample of the parameters whose weights still lack a prior.
  WeightedSample without_prior(Vector log_likelihood, Vector log_proposal) const;
  /// That sample, moved to a target's coordinates and weighted by its prior.
  WeightedSample with_prior(const WeightedSample& shared, const Target& target);

 private:
  std::map<size_t, Mapped> coordinates_;
};

}  // namespace retrodict::impl
