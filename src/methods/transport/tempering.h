#pragma once

// Tempering from a source to the posterior, through source^(1 − β) · posterior^β.

#include "density/density_mixture.h"
#include "density/mixture.h"
#include "importance/weighted_sample.h"

namespace retrodict::impl::transport {

/// A source: some mixtures' components, each mixture with its share, defended by heavy tails and by
/// the prior if that is proper.
using SourcePart = std::pair<double, std::vector<Component>>;
DensityPtr defended(const TargetPtr& target, const std::vector<SourcePart>& parts);

/// Throws InputError for an improper prior, from which `method` cannot draw.
void require_proper_prior(const Target& target, std::string_view method);

/// One temperature, and the moves that spread the particles there after resampling.
struct TemperingStage {
  double temperature = 0;
  Mixture fit;   ///< to the particles; every move is reversible with respect to it
  Vector steps;  ///< one a sweep: 1 draws afresh from the fit, less is a Crank-Nicolson step
};

struct TemperingPath {
  std::vector<TemperingStage> stages;  ///< none if no particle had a density
  WeightedSample particles;            ///< equally weighted, at the last temperature
};

/// Chooses the temperatures and the moves as it goes. Throws Stopped.
TemperingPath explore_path(const Target& target, const Density& source, size_t particles,
                           Random random);

/// The fit at a late but still warm stage, which covers the posterior's tails; empty if the path
/// has no such stage.
std::vector<Component> warm_fit(const TemperingPath& path);

/// Weighted particles, and the evidence that they give.
struct Replicate {
  WeightedSample particles;
  Vector weights;
  double log_evidence = -kInfinity;
};

/// Follows stages that are fixed beforehand, which makes the evidence unbiased. Throws Stopped.
Replicate follow_path(const Target& target, const Density& source,
                      const std::vector<TemperingStage>& stages, size_t particles, Random random);

/// The model runs that `follow_path` spends on each particle.
size_t path_cost(const std::vector<TemperingStage>& stages);

}  // namespace retrodict::impl::transport
