#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "methods/mcmc/fit_affine_map.h"
#include "methods/mcmc/preconditioner.h"
#include "support/known_posteriors.h"

namespace retrodict::impl::mcmc {
namespace {

Matrix covariance_of(const AffineMap& map) { return map.factor() * transpose(map.factor()); }

double largest_gap(const Matrix& a, const Matrix& b) {
  double gap = 0;
  for (const Matrix gaps = a - b; const double value : gaps.values())
    gap = std::max(gap, std::abs(value));
  return gap;
}

AffineMap unit_frame(size_t dimension) { return {Vector(dimension), Matrix::identity(dimension)}; }

/// The frame fitted to `count` points, far from converged, with the scores of `truth`.
AffineMap fitted_to(const AffineMap& truth, size_t count, Metric metric, double inertia = 1e-12) {
  const size_t dimension = truth.centre().size();
  const Matrix whitened = shifted(Random(1).normals(dimension, count), Vector(dimension, 3.0));
  Matrix points = whitened;
  truth.place(whitened, points);
  return map_from_scores(points, truth.place_gradients(-1.0 * whitened), metric,
                         unit_frame(dimension), inertia)
      .value();
}

TEST(AffineMap, DenseFitIsExactFromOneMorePointThanDimensions) {
  const AffineMap truth({1, -2, 30}, Matrix::from_rows({{2, 0, 0}, {-1, 0.1, 0}, {3, 1, 0.5}}));
  const AffineMap fitted = fitted_to(truth, 4, Metric::dense);
  EXPECT_LT(largest_gap(fitted.factor(), truth.factor()), 1e-6);
  EXPECT_LT(norm(fitted.centre() - truth.centre()), 1e-6);
}

TEST(AffineMap, DiagonalFitIsExactForIndependentCoordinates) {
  const AffineMap truth({0, 5, 1}, {1e-3, 1, 40}, {}, {});
  EXPECT_LT(largest_gap(fitted_to(truth, 4, Metric::diagonal).factor(), truth.factor()), 1e-9);
}

TEST(AffineMap, LowRankFitFindsALongDirectionFromFewerPointsThanDimensions) {
  const size_t dimension = 100;
  const Matrix direction(1, dimension, 0.1);
  const AffineMap truth(Vector(dimension), Vector(dimension, 1.0), direction, {10});
  const auto variance_along = [&](Metric metric) {
    return (direction * covariance_of(fitted_to(truth, 40, metric, 1e-3)) * transpose(direction))(
        0, 0);
  };
  EXPECT_LT(variance_along(Metric::diagonal), 3);
  EXPECT_GT(variance_along(Metric::low_rank), 20);
}

TEST(AffineMap, LowRankMapsAgreeWithTheirDenseForm) {
  const AffineMap map({1, 2}, {0.5, 3}, Matrix::from_rows({{0.6, 0.8}}), {4});
  const Matrix unit = Matrix::identity(2);
  Matrix placed = unit;
  Matrix transposed = unit;
  map.place(unit, placed);
  map.whiten_gradients(unit, transposed);
  EXPECT_LT(largest_gap(map.whiten(placed), unit), 1e-12);
  EXPECT_LT(largest_gap(map.place_gradients(transposed), unit), 1e-12);
  EXPECT_LT(largest_gap(shifted(placed, {-1, -2}) * transposed, covariance_of(map)), 1e-12);
  EXPECT_NEAR(map.log_determinant(), log_diagonal(map.factor()), 1e-12);
}

TEST(AffineMap, DrawsChangeItOnlyWhereTheyDifferByMoreThanChance) {
  const Matrix points = Random(1).normals(20, 400);
  const AffineMap start = unit_frame(20);
  EXPECT_EQ(map_from_points(points, 400, start)->factor(), start.factor());
  EXPECT_NEAR(map_from_points(5.0 * points, 400, start)->log_determinant() / 20, std::log(5), 0.1);
}

TEST(MixturePreconditioner, GradientAcrossOverlappingChartsMatchesDifferences) {
  MixturePreconditioner preconditioner(
      target_from(curved_ridge().toml),
      {{AffineMap({0, 0}, Matrix::from_rows({{1, 0}, {0.5, 0.4}})), 0.7},
       {AffineMap({1, 1}, {0.5, 2}, Matrix::from_rows({{0.6, 0.8}}), {1.5}), 0.3}},
      true);
  for (const size_t chart : {0, 1}) {
    std::vector<Walker> walkers{
        {chart, {0.3, -0.4}}, {chart, {0.3 + 1e-7, -0.4}}, {chart, {0.3, -0.4 + 1e-7}}};
    preconditioner.evaluate(walkers);
    for (const size_t i : {0, 1}) {
      EXPECT_NEAR((walkers[i + 1].log_density - walkers[0].log_density) / 1e-7,
                  walkers[0].gradient[i], 1e-4);
    }
  }
}

}  // namespace
}  // namespace retrodict::impl::mcmc
