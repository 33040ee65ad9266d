#include "density/fit_mixture.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/linalg.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kLeastWeight = 1e-9;

double noise_share(double noise, double change) { return change > noise ? noise / change : 1; }

/// Shrinks a covariance towards I, its diagonal and the rest apart, as Ledoit and Wolf do.
Matrix shrunk_to_identity(Matrix scatter, double count) {
  const size_t size = scatter.rows();
  double noise[2] = {};
  double change[2] = {};
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      noise[i == j] += (scatter(i, i) * scatter(j, j) + scatter(i, j) * scatter(i, j)) / count;
      change[i == j] += std::pow(scatter(i, j) - (i == j ? 1 : 0), 2);
    }
  }
  const double least = std::pow((size + 2) / (count + size + 2), 2);  // few points: no collapse
  const double across = noise_share(noise[0], change[0]);
  const double along = std::min(across, noise_share(noise[1], change[1]));
  const double kept[2] = {(1 - least) * (1 - across), (1 - least) * (1 - along)};
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < size; ++j) scatter(i, j) *= kept[i == j];
    scatter(i, i) += 1 - kept[1];
  }
  return scatter;
}

/// The component that fits the points, under weights that need not sum to 1.
Component refitted(const Component& start, const Matrix& points, Vector weights) {
  const double total = sum(weights);
  if (!(total > kLeastWeight)) return {kLeastWeight, start.mean, start.covariance};
  weights = (1 / total) * std::move(weights);
  const double count = effective_size(weights);
  const Moments moments = weighted_moments(points, weights);
  const Matrix lower = start.covariance.factor();
  const Matrix scatter = solve_lower(lower, transpose(solve_lower(lower, moments.covariance)));
  const Vector move = moments.mean - start.mean;
  const Vector white_move = solve_lower(lower, move);
  const double held = noise_share(sum(diagonal(scatter)) / count, dot(white_move, white_move));
  const std::optional<Matrix> factor = cholesky(shrunk_to_identity(scatter, count));
  if (!factor) return {total, start.mean, start.covariance};
  return {total, start.mean + (1 - held) * move, Covariance::from_factor(lower * *factor)};
}

Mixture maximised(const Mixture& start, const Matrix& shares, const Matrix& points,
                  const Vector& weights) {
  std::vector<Component> components;
  for (size_t k = 0; k < shares.rows(); ++k) {
    Vector own(shares.row(k).begin(), shares.row(k).end());
    for (size_t p = 0; p < own.size(); ++p) own[p] *= weights[p];
    components.push_back(refitted(start.components()[k], points, std::move(own)));
  }
  return Mixture(std::move(components), start.tail_share());
}

Component one_gaussian(const Matrix& points, const Vector& weights) {
  const Moments moments = weighted_moments(points, weights);
  for (double ridge = 1e-13; ridge < 2; ridge *= 100) {
    Matrix covariance = moments.covariance;
    for (size_t i = 0; i < covariance.rows(); ++i) {
      const double variance = covariance(i, i);
      covariance(i, i) += ridge * (variance > 0 ? variance : 1);
    }
    if (const auto factor = cholesky(covariance))
      return {1, moments.mean, Covariance::from_factor(*factor)};
  }
  return {1, moments.mean, Covariance::identity(points.rows())};
}

/// Gives each point to the nearest of `count` seeds, spread out as in k-means++.
Matrix partition(const Matrix& white, const Vector& weights, size_t count, Random& random) {
  Vector nearest(white.cols(), kInfinity);
  Indices owner(white.cols());
  Vector chance = weights;
  for (size_t k = 0; k < count; ++k) {
    const Vector seed = white.column(resample(chance, 1, random)[0]);
    Vector distance(white.cols());
    for (size_t i = 0; i < white.rows(); ++i) {
      for (size_t p = 0; p < white.cols(); ++p) distance[p] += std::pow(white(i, p) - seed[i], 2);
    }
    for (size_t p = 0; p < white.cols(); ++p) {
      if (distance[p] < nearest[p]) std::tie(nearest[p], owner[p]) = std::pair{distance[p], k};
      chance[p] = weights[p] * nearest[p];
    }
  }
  Matrix shares(count, white.cols());
  for (size_t p = 0; p < white.cols(); ++p) shares(owner[p], p) = 1;
  return shares;
}

Vector or_equal(const Vector& weights, size_t count) {
  return weights.empty() ? Vector(count, 1.0 / count) : weights;
}

}  // namespace

Mixture refine_mixture(const Mixture& start, const Matrix& points, const Vector& given,
                       size_t iterations) {
  const Vector weights = or_equal(given, points.cols());
  Mixture mixture = start;
  for (size_t i = 0; i < iterations; ++i) {
    mixture = maximised(start, mixture.responsibilities(points), points, weights);
  }
  return mixture;
}

Mixture fit_mixture(const Matrix& points, const Vector& given, double ess, size_t most,
                    Random& random) {
  constexpr size_t kRounds = 4;
  constexpr size_t kIterations = 3;
  const Vector weights = or_equal(given, points.cols());
  const Component whole = one_gaussian(points, weights);
  const double size = points.rows();
  const double unknowns = 1 + size * (size + 3) / 2;
  const auto score = [&](const Mixture& mixture) {  // twice Akaike's penalty
    return ess * dot(weights, mixture.log_density(points)) -
           2 * unknowns * mixture.components().size();
  };
  Mixture best({whole});
  if (most < 2 || ess < 4 * unknowns) return best;
  double best_score = score(best);
  const Matrix white = whole.covariance.whiten(shifted(points, -1.0 * whole.mean));
  for (size_t count = 2, misses = 0; misses < 2 && ess >= 2 * unknowns * count;) {
    Mixture trial = maximised(Mixture(std::vector<Component>(count, whole)),
                              partition(white, weights, count, random), points, weights);
    for (size_t round = 0; round < kRounds; ++round) {
      trial = refine_mixture(trial, points, weights, kIterations);
    }
    if (const double trial_score = score(trial); trial_score > best_score) {
      best = std::move(trial);
      best_score = trial_score;
    } else {
      ++misses;
    }
    if (count == most) break;
    count = std::min(most, 2 * count);
  }
  return best;
}

}  // namespace retrodict::impl
