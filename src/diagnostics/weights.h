#pragma once

// Summaries of weighted points. Weights sum to 1; an empty vector stands for equal weights.

#include "contract/inference.h"
#include "core/matrix.h"
#include "core/random.h"

namespace retrodict::impl {

/// (Σw)² / Σw²
double effective_size(const Vector& weights);

/// A sample's weights, equal ones too.
Vector weights_of(const Sample& sample);
/// The independent draws that an inference's sample is worth.
double worth_of(const Inference& inference);
/// Its log evidence, approximate or not; NaN if it has neither.
double best_log_evidence(const Inference& inference);

struct Moments {
  Vector mean;
  Matrix covariance;  ///< with the weights' sum as its divisor
};
Moments weighted_moments(const Matrix& points, const Vector& weights);

/// The quantiles at rising `levels`.
Vector weighted_quantiles(std::span<const double> values, const Vector& weights,
                          const Vector& levels);

/// `count` positions in rising order, by systematic resampling.
Indices resample(const Vector& weights, size_t count, Random& random);

/// The shape k of a generalised Pareto law fitted to the largest weights. Their variance is
/// finite below 0.5, and above 0.7 estimates are not to be trusted. −∞ where the largest weights
/// are all equal; NaN where there are too few.
double pareto_shape(const Vector& weights);

/// The weights with the largest replaced by quantiles of that fitted law, normalised again.
Vector pareto_smoothed(Vector weights);

/// The greatest gap between the distribution functions of two sorted samples.
double kolmogorov_distance(std::span<const double> a, std::span<const double> b);

}  // namespace retrodict::impl
