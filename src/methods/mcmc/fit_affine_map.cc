#include "methods/mcmc/fit_affine_map.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr size_t kLowRankPoints = 200;
constexpr double kLeastStretch = 2;  // as a variance: a direction nearer to 1 is left alone

/// The rows less their means, and those means.
struct CentredRows {
  explicit CentredRows(const Matrix& rows) : mean(rows.rows()) {
    for (size_t i = 0; i < mean.size(); ++i) mean[i] = sum(rows.row(i)) / rows.cols();
    deviations = shifted(rows, -1.0 * mean);
  }
  Vector mean;
  Matrix deviations;
};

/// The Σ of Σ S Σ = P, for the scatters of the points and the scores, each plus inertia × I.
/// With S = R Rᵀ it is R⁻ᵀ (Rᵀ P R)^½ R⁻¹.
std::optional<Matrix> matched_covariance(const Matrix& points, const Matrix& scores,
                                         double inertia) {
  const Matrix ridge = inertia * Matrix::identity(points.rows());
  const auto root = cholesky(scores * transpose(scores) + ridge);
  if (!root) return std::nullopt;
  const Matrix inner = transpose(*root) * (points * transpose(points) + ridge) * *root;
  if (!all_finite(inner.values())) return std::nullopt;
  const Matrix middle =
      symmetric_spectrum(inner).map([](double value) { return std::sqrt(std::max(value, 0.0)); });
  return solve_lower_transposed(*root, transpose(solve_lower_transposed(*root, middle)));
}

/// The frame whose mean and covariance are given in the coordinates of `current`.
std::optional<AffineMap> composed(const AffineMap& current, const Vector& mean,
                                  const Matrix& covariance) {
  const auto factor = cholesky(covariance);
  if (!factor || !all_finite(mean)) return std::nullopt;
  const Matrix outer_factor = current.factor();
  return AffineMap(current.centre() + outer_factor * mean, outer_factor * *factor);
}

std::optional<AffineMap> dense_frame(const Matrix& points, const Matrix& scores,
                                     const AffineMap& current, double inertia) {
  const AffineMap triangular(current.centre(), current.factor());
  Matrix whitened_scores = scores;
  triangular.whiten_gradients(scores, whitened_scores);
  const CentredRows z(triangular.whiten(points));
  const CentredRows g(whitened_scores);
  const auto covariance = matched_covariance(z.deviations, g.deviations, inertia);
  if (!covariance) return std::nullopt;
  return composed(triangular, z.mean + *covariance * g.mean, *covariance);
}

/// Orthonormal rows that span the columns of `vectors`.
Matrix spanning_rows(const Matrix& vectors) {
  if (vectors.cols() >= vectors.rows()) return Matrix::identity(vectors.rows());
  const Spectrum gram = symmetric_spectrum(impl::gram(vectors));
  Matrix weights;
  for (size_t i = 0; i < gram.values.size(); ++i) {
    if (!(gram.values[i] > 1e-10 * gram.values.back())) continue;
    weights.append_rows(
        Matrix::from_rows({1 / std::sqrt(gram.values[i]) * gram.vectors.column(i)}));
  }
  return weights.empty() ? Matrix(0, vectors.rows()) : weights * transpose(vectors);
}

Matrix evenly_thinned(const Matrix& batch, size_t most) {
  Indices kept(std::min(most, batch.cols()));
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = i * batch.cols() / kept.size();
  return batch.columns(kept);
}

/// The diagonal solution, then for a low-rank metric the directions that it leaves far from round.
std::optional<AffineMap> sparse_frame(const Matrix& points, const Matrix& scores, Metric metric,
                                      double inertia) {
  const size_t dimension = points.rows();
  const CentredRows x(points);
  const CentredRows s(scores);
  Vector scale(dimension);
  for (size_t i = 0; i < dimension; ++i) {
    const double spread = norm(x.deviations.row(i));
    const double slope = norm(s.deviations.row(i));
    // A constant score, as of an exponential tail, says nothing of the scale.
    const double deviation = spread / std::sqrt(points.cols());
    scale[i] = std::min(std::sqrt(spread / slope), 10 * deviation);
    if (!(scale[i] > 0 && scale[i] < kInfinity)) return std::nullopt;
  }
  const AffineMap diagonal_frame(Vector(dimension), scale, {}, {});
  if (metric == Metric::diagonal) return AffineMap(x.mean, scale, {}, {});

  const Matrix z = diagonal_frame.whiten(evenly_thinned(x.deviations, kLowRankPoints));
  Matrix g;
  diagonal_frame.whiten_gradients(evenly_thinned(s.deviations, kLowRankPoints), g);
  Matrix both = z;
  both.append_columns(g);
  const Matrix basis = spanning_rows(both);
  const auto covariance = matched_covariance(basis * z, basis * g, inertia);
  if (!covariance) return std::nullopt;
  const Spectrum spectrum = symmetric_spectrum(*covariance);
  Indices kept;
  Vector stretch;
  for (size_t i = 0; i < spectrum.values.size(); ++i) {
    const double variance = spectrum.values[i];
    if (variance > kLeastStretch || (variance > 0 && variance < 1 / kLeastStretch)) {
      kept.push_back(i);
      stretch.push_back(std::sqrt(variance));
    }
  }
  return AffineMap(x.mean, scale, transpose(spectrum.vectors.columns(kept)) * basis, stretch);
}

/// The James-Stein factor for an estimate whose squared size would be `noise` by chance alone.
double trusted_share(std::span<const double> estimate, double noise) {
  return std::max(0.0, 1 - 1.5 * noise / dot(estimate, estimate));
}

}  // namespace

std::optional<AffineMap> map_from_scores(const Matrix& points, const Matrix& scores, Metric metric,
                                         const AffineMap& current, double inertia) {
  return metric == Metric::dense ? dense_frame(points, scores, current, inertia)
                                 : sparse_frame(points, scores, metric, inertia);
}

std::optional<AffineMap> map_from_points(const Matrix& points, double ess,
                                         const AffineMap& current) {
  const double dimension = points.rows();
  if (!(ess > dimension)) return std::nullopt;
  const AffineMap triangular(current.centre(), current.factor());
  const Moments moments = weighted_moments(triangular.whiten(points), {});
  const double trace = sum(diagonal(moments.covariance));
  const Matrix identity = Matrix::identity(points.rows());
  const Matrix change = moments.covariance - identity;
  // Some of the old frame always stays, so that a short window cannot collapse a direction.
  const double share = std::min(trusted_share(change.values(), trace * (trace + 1) / ess),
                                ess / (ess + dimension / 4));
  return composed(triangular, trusted_share(moments.mean, trace / ess) * moments.mean,
                  identity + share * change);
}

}  // namespace retrodict::impl::mcmc
