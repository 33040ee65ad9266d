#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "methods/mcmc/atlas.h"
#include "methods/mcmc/fit_frame.h"
#include "support/known_posteriors.h"

namespace retrodict::impl::mcmc {
namespace {

Matrix covariance_of(const Frame& frame) { return frame.factor() * transpose(frame.factor()); }

double largest_gap(const Matrix& a, const Matrix& b) {
  double gap = 0;
  for (const Matrix gaps = a - b; const double value : gaps.values())
    gap = std::max(gap, std::abs(value));
  return gap;
}

Frame unit_frame(size_t dimension) { return {Vector(dimension), Matrix::identity(dimension)}; }

/// The frame fitted to `count` points, far from converged, with the scores of `truth`.
Frame fitted_to(const Frame& truth, size_t count, Metric metric, double inertia = 1e-12) {
  const size_t dimension = truth.centre().size();
  const Matrix whitened = shifted(Random(1).normals(dimension, count), Vector(dimension, 3.0));
  Matrix points = whitened;
  truth.place(whitened, points);
  return frame_from_scores(points, truth.place_gradients(-1.0 * whitened), metric,
                           unit_frame(dimension), inertia)
      .value();
}

TEST(Frame, DenseFitIsExactFromOneMorePointThanDimensions) {
  const Frame truth({1, -2, 30}, Matrix::from_rows({{2, 0, 0}, {-1, 0.1, 0}, {3, 1, 0.5}}));
  const Frame fitted = fitted_to(truth, 4, Metric::dense);
  EXPECT_LT(largest_gap(fitted.factor(), truth.factor()), 1e-6);
  EXPECT_LT(norm(fitted.centre() - truth.centre()), 1e-6);
}

TEST(Frame, DiagonalFitIsExactForIndependentCoordinates) {
  const Frame truth({0, 5, 1}, {1e-3, 1, 40}, {}, {});
  EXPECT_LT(largest_gap(fitted_to(truth, 4, Metric::diagonal).factor(), truth.factor()), 1e-9);
}

TEST(Frame, LowRankFitFindsALongDirectionFromFewerPointsThanDimensions) {
  const size_t dimension = 100;
  const Matrix direction(1, dimension, 0.1);
  const Frame truth(Vector(dimension), Vector(dimension, 1.0), direction, {10});
  const auto variance_along = [&](Metric metric) {
    return (direction * covariance_of(fitted_to(truth, 40, metric, 1e-3)) * transpose(direction))(
        0, 0);
  };
  EXPECT_LT(variance_along(Metric::diagonal), 3);
  EXPECT_GT(variance_along(Metric::low_rank), 20);
}

TEST(Frame, LowRankMapsAgreeWithTheirDenseForm) {
  const Frame frame({1, 2}, {0.5, 3}, Matrix::from_rows({{0.6, 0.8}}), {4});
  const Matrix unit = Matrix::identity(2);
  Matrix placed = unit;
  Matrix transposed = unit;
  frame.place(unit, placed);
  frame.whiten_gradients(unit, transposed);
  EXPECT_LT(largest_gap(frame.whiten(placed), unit), 1e-12);
  EXPECT_LT(largest_gap(frame.place_gradients(transposed), unit), 1e-12);
  EXPECT_LT(largest_gap(shifted(placed, {-1, -2}) * transposed, covariance_of(frame)), 1e-12);
  EXPECT_NEAR(frame.log_determinant(), log_diagonal(frame.factor()), 1e-12);
}

TEST(Frame, DrawsChangeItOnlyWhereTheyDifferByMoreThanChance) {
  const Matrix points = Random(1).normals(20, 400);
  const Frame start = unit_frame(20);
  EXPECT_EQ(frame_from_points(points, 400, start)->factor(), start.factor());
  EXPECT_NEAR(frame_from_points(5.0 * points, 400, start)->log_determinant() / 20, std::log(5),
              0.1);
}

TEST(Atlas, GradientAcrossOverlappingChartsMatchesDifferences) {
  Atlas atlas(target_from(curved_ridge().toml),
              {{Frame({0, 0}, Matrix::from_rows({{1, 0}, {0.5, 0.4}})), 0.7},
               {Frame({1, 1}, {0.5, 2}, Matrix::from_rows({{0.6, 0.8}}), {1.5}), 0.3}},
              true);
  for (const size_t chart : {0, 1}) {
    std::vector<Walker> walkers{
        {chart, {0.3, -0.4}}, {chart, {0.3 + 1e-7, -0.4}}, {chart, {0.3, -0.4 + 1e-7}}};
    atlas.evaluate(walkers);
    for (const size_t i : {0, 1}) {
      EXPECT_NEAR((walkers[i + 1].log_density - walkers[0].log_density) / 1e-7,
                  walkers[0].gradient[i], 1e-4);
    }
  }
}

}  // namespace
}  // namespace retrodict::impl::mcmc
