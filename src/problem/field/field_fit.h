#pragma once

// The Gaussian that fits a field's posterior at given θ: exact where the model is linear, and
// otherwise Laplace's, with the Fisher information for its curvature.
//
// The field is its prior's mean plus x, and x is always held with α = C⁻¹ x, so that C is never
// inverted. A Gauss-Newton step from x, with gradient g, goes to
//
//   α' = g + Rᵀ S⁻¹ R (x − C g),   x' = C α'.
//
// It takes a linearisation, whose runs depend on the number of data and not on the grid.

#include "problem/field/field_model.h"

namespace retrodict::impl {

struct FieldFit {
  Vector theta;
  FieldModel::Prior prior;
  ConditionalPtr conditional;  ///< null where there is no fit
  std::string failure;         ///< why, unless the likelihood is simply 0
  double log_evidence = -kInfinity;
  Vector data;  ///< where the model is linear: z, which gives x
  // Where it is not:
  Vector offset, pull;  ///< x and α
  double log_likelihood = kNaN;
  Vector gradient;
  Matrix directions;  ///< orthonormal rows, where a simulator was differenced along them
  bool converged = false;
  size_t linearisations = 0;
  std::optional<Stopped> stopped;  ///< the budget ended it after it had a fit

  /// The centre of the fit.
  Vector mean() const;
};

struct FitOptions {
  /// Of the squared length of a step, in the posterior's own sds.
  double tolerance = 1e-3;
  size_t most_linearisations = 40;
  /// A simulator with no derivatives is differenced along so many of the prior's leading
  /// directions.
  size_t directions = 400;
  const FieldFit* guide = nullptr;  ///< a fit under another prior, which gives the first step
  Vector start;                     ///< or an x to take the first step from
};

/// Throws Stopped only if it has no fit yet.
FieldFit fit_field(const FieldModel& model, const Vector& theta, const FitOptions& options = {});

/// Orthonormal rows that span the prior's greatest variances, by subspace iteration.
Matrix leading_directions(const FieldPrior& prior, size_t count);

}  // namespace retrodict::impl
