#pragma once

#include "core/matrix.h"

namespace retrodict::impl {

/// What a model's graph shows about its random parameters. Each list holds positions among them.
struct Structure {
  Indices forward;  ///< reach an ODE or a simulator
  Indices noise;    ///< enter the likelihood through the spread of Gaussian noise alone
  Indices hyper;    ///< other parameters' priors depend on them
  /// Those that a penalty depends on, and in turn those that their priors depend on.
  Indices penalised;
  /// Jointly Gaussian given the others: their priors are normal, and they enter the means of
  /// normal priors and of Gaussian noise linearly, a penalty quadratically, and nothing else.
  Indices linear;
  /// Pass through a periodic function or a step, so that the posterior may have many peaks or
  /// plateaus along them.
  Indices rugged;
  Indices stepped;    ///< those of them that pass through a step
  Indices unstarted;  ///< have a flat prior and no [start], so nothing says how large they are
  Vector magnitudes;  ///< for those: the scales of the data, their inverses and their ratios
  /// The parameters of each prior that has a dense covariance.
  std::vector<Indices> correlated;
  Indices constrained;              ///< their bounds depend on each other, as on a simplex
  std::vector<Indices> increasing;  ///< the runs of those that are ordered
  /// A bound on the log-likelihood over the whole support of the prior, and so on the log evidence.
  double most_log_likelihood = kInfinity;
};

}  // namespace retrodict::impl
