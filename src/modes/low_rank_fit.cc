#include "modes/low_rank_fit.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

constexpr double kShortStep = 1e-3;  // in sds
constexpr size_t kProbes = 8, kLastProbes = 24;
constexpr size_t kLanczosSteps = 32;
constexpr double kLeastLogCurvature = 0.1;  // a direction nearer to round than this is left alone

/// Products of the curvature at a top with directions, by central differences of the gradient.
struct CurvatureProducts {
  const Vector& top;
  double step;
  ScaledObjective& objective;

  /// Lᵀ H L v for each column v. Not finite where a side has no density.
  Matrix operator()(const Covariance& frame, const Matrix& directions) const {
    const size_t count = directions.cols();
    Matrix points = step * frame.colour(directions);
    points.append_columns(-1.0 * points);
    const Matrix slopes = objective.gradients(shifted(std::move(points), top));
    Matrix products(top.size(), count);
    for (size_t c = 0; c < count; ++c) {
      products.set_column(
          c, frame.whiten_gradient((0.5 / step) * (slopes.column(count + c) - slopes.column(c))));
    }
    return products;
  }
};

Matrix random_signs(size_t rows, size_t cols, Random& random) {
  Matrix signs(rows, cols);
  for (double& sign : signs.values()) sign = (random.bits() & 1) != 0 ? 1 : -1;
  return signs;
}

/// Scales under which each row of the curvature has unit length (Ruiz 2001). The lengths are
/// estimated from products with random signs (Bradley and Murray 2011), exactly for a diagonal.
Vector equilibrating_scales(const CurvatureProducts& products, double width, Random& random) {
  constexpr int kMostPasses = 10;
  constexpr double kSettledChange = 1.5, kRetreat = 0.25;
  constexpr double kMostGrowth = 4;  // of a step that spans the peak, lest it leap to a far wall
  const double widest = products.objective.traits().proper ? 2 : 1e15;
  Vector scales(products.top.size(), width);
  bool last = false;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const Matrix found =
        products(Covariance::from_sds(scales),
                 random_signs(scales.size(), last ? kLastProbes : kProbes, random));
    if (!std::isfinite(norm(found.values()))) {
      scales = kRetreat * scales;
      continue;
    }
    double change = 1;
    for (size_t i = 0; i < scales.size(); ++i) {
      const double length = norm(found.row(i)) / std::sqrt(found.cols());
      const double scale = std::min(
          {scales[i] / std::sqrt(length), kMostGrowth * scales[i] / products.step, widest});
      change = std::max({change, scale / scales[i], scales[i] / scale});
      scales[i] = scale;
    }
    if (last) break;
    last = change < kSettledChange || pass + 2 == kMostPasses;
  }
  return scales;
}

/// The Ritz pairs of the curvature in `frame`, by Lanczos's method with full reorthogonalisation.
Spectrum ritz_pairs(const CurvatureProducts& products, const Covariance& frame, Random& random) {
  constexpr double kExhausted = 1e-4;  // what is left of a product is then the differences' error
  Matrix basis, images;
  Vector next = random.normals(frame.dimension());
  for (size_t k = 0; k < std::min(kLanczosSteps, frame.dimension()); ++k) {
    const Vector unit = (1 / norm(next)) * next;
    next = products(frame, Matrix::repeat(unit)).values();
    const double length = norm(next);
    if (!std::isfinite(length)) break;
    basis.append_rows(Matrix::from_rows({unit}));
    images.append_rows(Matrix::from_rows({next}));
    for (int twice = 0; twice < 2; ++twice)
      next = next - (Matrix::from_rows({basis * next}) * basis).values();
    if (!(norm(next) > kExhausted * length)) break;
  }
  if (basis.empty()) return {};
  const Matrix projected = basis * transpose(images);
  Spectrum spectrum = symmetric_spectrum(0.5 * (projected + transpose(projected)));
  spectrum.vectors = transpose(basis) * spectrum.vectors;
  return spectrum;
}

/// The diagonal fit, stretched along each direction in which it is not round.
LaplaceFit stretched(const Vector& scales, const Spectrum& pairs, bool proper) {
  const Covariance frame = Covariance::from_sds(scales);
  LaplaceFit shape;
  Matrix directions;
  Vector stretches;
  for (size_t k = 0; k < pairs.values.size(); ++k) {
    const Vector unit = pairs.vectors.column(k), axis = frame.colour(unit);
    const double prior = dot(axis, axis), value = pairs.values[k];
    const double least = proper ? prior / (16.0 * scales.size()) : 1e-6;
    const double curvature = value > least ? value : std::max(-value, prior);
    if (k == 0 && value < -0.1 * prior) shape.escape = (1 / std::sqrt(curvature)) * axis;
    if (std::abs(std::log(curvature)) < kLeastLogCurvature) continue;
    directions.append_rows(Matrix::from_rows({unit}));
    stretches.push_back(1 / std::sqrt(curvature));
  }
  shape.covariance = Covariance::from_low_rank(scales, std::move(directions), stretches);
  return shape;
}

}  // namespace

LowRankFit low_rank_fit(const Stepper& run, bool smooth, ScaledObjective& objective) {
  // Every mode gets the same probes, so that the errors of their masses tend to cancel.
  Random random(0);
  const CurvatureProducts products{run.here().point, smooth ? kShortStep : 1, objective};
  const Vector scales = equilibrating_scales(products, std::clamp(run.width(), 1e-12, 1.0), random);
  if (!smooth) return {{Covariance::from_sds(scales)}};

  LowRankFit fit{stretched(scales, ritz_pairs(products, Covariance::from_sds(scales), random),
                           objective.traits().proper)};
  const Matrix signs = random_signs(scales.size(), kProbes, random);
  const double error = norm((products(fit.shape.covariance, signs) - signs).values());
  if (std::isfinite(error)) fit.misfit = 0.5 * error * error / kProbes;
  return fit;
}

}  // namespace retrodict::impl
