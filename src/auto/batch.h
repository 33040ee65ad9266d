#pragma once

#include <map>

#include "methods/blend.h"

namespace retrodict::impl {

/// Points that several charts can look at. Densities are compared in the user's own parameters,
/// since supports differ; each chart's coordinates are worked out once.
class SharedPoints {
 public:
  explicit SharedPoints(Matrix values) : parameters(std::move(values)) {}
  SharedPoints(const Target& chart, Matrix points);

  Matrix parameters;

  const Mapped& in(const Target& chart);
  /// As densities of the parameters; −∞ at a point that the chart does not reach.
  Vector log_prior(const Target& target);
  Vector log_density(const Target& chart, const Density& density);
  Vector of_parameters(const Target& chart, Vector log_density);

 private:
  std::map<size_t, Mapped> charts_;
};

/// One of the proposals that a pool draws from.
struct Proposal {
  TargetPtr chart;
  DensityPtr density;
};

/// Model runs, with all that is needed to weigh them for any prior.
struct Batch {
  Matrix parameters;
  Vector log_likelihood;
  Vector log_proposal;  ///< as a density of the parameters
  Matrix log_weights;   ///< a row for each candidate
  Indices strata;       ///< the sizes of its runs of draws from one proposal; empty for one run

  void append_batch(const Batch& more);
};

/// Draws from a mixture of the sources, and runs the model. Throws Stopped.
Batch draw_batch(const std::vector<Proposal>& sources, const Vector& shares,
                 const std::vector<TargetPtr>& candidates, size_t count, Random random);

/// Fills in the log weights from the rest.
void weigh(Batch& batch, SharedPoints& points, const std::vector<TargetPtr>& candidates);

}  // namespace retrodict::impl
