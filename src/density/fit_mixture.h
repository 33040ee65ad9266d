#pragma once

#include "density/mixture.h"

namespace retrodict::impl {

/// Improves `start` by weighted EM. Each mean and covariance is shrunk towards its starting value
/// by the share of the change that noise would explain, so that a good start is not spoilt.
/// `weights` sum to 1, or are empty for equal weights.
Mixture refine_mixture(const Mixture& start, const Matrix& points, const Vector& weights,
                       size_t iterations);

/// A Gaussian mixture for weighted points, with as many components, up to `most`, as they
/// support. `ess` is the number of independent points that they are worth.
Mixture fit_mixture(const Matrix& points, const Vector& weights, double ess, size_t most,
                    Random& random);

}  // namespace retrodict::impl
