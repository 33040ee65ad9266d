#pragma once

#include "core/matrix.h"
#include "core/random.h"

namespace retrodict::impl {

/// Weighted points that stand for a posterior well enough to fit and judge proposals by. They
/// never enter an answer, unless the budget ends before there is a better one.
struct Pilot {
  Matrix points;
  Vector log_likelihood;
  Vector log_posterior;  ///< normalised, as far as the evidence is known
  Vector weights;        ///< summing to 1
  double log_evidence = -kInfinity;
  double ess = 0;

  bool empty() const { return weights.empty(); }
};

/// From weights whose sum estimates the evidence. It keeps at most `most` points, by resampling.
Pilot make_pilot(const Matrix& points, const Vector& log_likelihood, const Vector& log_prior,
                 const Vector& log_weights, size_t most, Random random);

}  // namespace retrodict::impl
