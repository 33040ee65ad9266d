#pragma once

#include <optional>

#include "methods/mcmc/affine_map.h"

namespace retrodict::impl::mcmc {

enum class Metric { dense, low_rank, diagonal };

/// The frame that brings the scores (gradients of the log density) at `points` nearest to a
/// standard normal's: Σ · cov(scores) · Σ = cov(points), after Seyboldt, Carlson and Carpenter.
/// For a Gaussian the dense form is exact from any d + 1 points. It is drawn towards `current` as
/// if that rested on `inertia` points. Nothing where the points do not determine a frame.
std::optional<AffineMap> map_from_scores(const Matrix& points, const Matrix& scores, Metric metric,
                                         const AffineMap& current, double inertia);

/// The dense frame of the points' mean and covariance. It departs from `current` only as far as
/// `ess` independent points can tell the two apart.
std::optional<AffineMap> map_from_points(const Matrix& points, double ess,
                                         const AffineMap& current);

}  // namespace retrodict::impl::mcmc
