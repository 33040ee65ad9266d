#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "density/fit_flow.h"

namespace retrodict::impl {
namespace {

/// Points with their exact log density. The first coordinate is a parabola in the last, and where
/// `widening` is set the last also sets the spread of those between.
struct CurvedCloud {
  CurvedCloud(size_t dimension, size_t count, double widening, Random random)
      : points(random.normals(dimension, count)), log_density(count) {
    for (size_t n = 0; n < count; ++n) {
      const Vector z = points.column(n);
      const double log_spread = widening * z.back();
      points(0, n) = z.back() * z.back() + 0.05 * z[0];
      for (size_t i = 1; i + 1 < dimension; ++i) points(i, n) *= std::exp(log_spread);
      log_density[n] = -0.5 * (dot(z, z) + dimension * kLogTwoPi) - std::log(0.05) -
                       (dimension - 2) * log_spread;
    }
  }
  double divergence_to(const Flow& flow) const {
    return sum(log_density - flow.log_density(points)) / points.cols();
  }
  Matrix points;
  Vector log_density;
};

/// A flow with random weights everywhere that its masks allow, over a base of two components.
Flow scrambled_flow(size_t dimension) {
  Random random(3);
  const Matrix points = CurvedCloud(dimension, 200, 0, random).points;
  const Matrix unit = Matrix::identity(dimension);
  Flow flow(QuadraticMap(points, Vector(200, 1.0 / 200), 200, false), 2,
            Mixture({{1, Vector(dimension, 0.5), Covariance::from_factor(unit)},
                     {2, Vector(dimension), Covariance::from_factor(0.7 * unit)}}),
            random);
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<Vector> gradients =
        flow.gradient(points, [&](const Vector&) { return random.normals(200); });
    for (size_t l = 0; l < gradients.size(); ++l) {
      for (size_t i = 0; i < gradients[l].size(); ++i) {
        if (gradients[l][i] != 0) flow.layers()[l].parameters()[i] += 0.01 * random.normal();
      }
    }
  }
  return flow;
}

TEST(Flow, GradientsMatchFiniteDifferences) {
  Flow flow = scrambled_flow(3);
  Random random(4);
  const Matrix points = flow.draw(9, random);
  Vector weights = random.normals(9);
  const std::vector<Vector> gradients =
      flow.gradient(points, [&](const Vector&) { return weights; });
  size_t checked = 0;
  for (size_t l = 0; l < gradients.size(); ++l) {
    for (size_t i = 0; i < gradients[l].size(); ++i) {
      if (gradients[l][i] == 0) continue;
      double& parameter = flow.layers()[l].parameters()[i];
      const double value = std::exchange(parameter, parameter + 1e-6);
      const double above = dot(weights, flow.log_density(points));
      parameter = value - 1e-6;
      const double below = dot(weights, flow.log_density(points));
      parameter = value;
      EXPECT_NEAR(gradients[l][i], (above - below) / 2e-6, 1e-6 * (1 + std::abs(gradients[l][i])));
      ++checked;
    }
  }
  EXPECT_EQ(checked, 4 * (25 + 48));  // every weight that the masks allow
}

TEST(Flow, ItsTwoDirectionsAreInverses) {
  const Flow flow = scrambled_flow(5);
  const Matrix latents = Random(5).normals(5, 300);
  EXPECT_LT(norm((flow.to_base(flow.from_base(latents)) - latents).values()), 1e-10);
}

TEST(Flow, ItsDensityIntegratesToOne) {
  constexpr size_t kSide = 300;
  constexpr double kWidth = 0.1;
  Matrix grid(2, kSide * kSide);
  for (size_t n = 0; n < grid.cols(); ++n) {
    const size_t row = n / kSide;
    grid.set_column(n, {kWidth * row - 15, kWidth * (n % kSide) - 15});
  }
  double total = 0;
  for (double value : scrambled_flow(2).log_density(grid)) total += std::exp(value);
  EXPECT_NEAR(total * kWidth * kWidth, 1, 1e-4);
}

TEST(Flow, TheQuadraticMapAloneStraightensAParabolaInAnyOrder) {
  const CurvedCloud cloud(12, 2000, 0, Random(6));
  const Flow flow = fit_flow(cloud.points, {}, {}, {.steps = 0}, Random(1));
  EXPECT_NEAR(CurvedCloud(12, 4000, 0, Random(7)).divergence_to(flow), 0, 0.04);
}

TEST(Flow, TrainingLearnsAFunnelAndCanBeResumed) {
  const CurvedCloud cloud(5, 3000, 0.6, Random(8));
  const CurvedCloud fresh(5, 4000, 0.6, Random(9));
  const Flow untrained = fit_flow(cloud.points, {}, {}, {.steps = 0}, Random(1));
  EXPECT_GT(fresh.divergence_to(untrained), 0.8);  // the best Gaussian is 3 × 0.6² away
  EXPECT_LT(fresh.divergence_to(fit_flow(cloud.points, {}, {}, {}, Random(1))), 0.1);
  const Flow begun = fit_flow(cloud.points, {}, cloud.log_density, {.steps = 100}, Random(1));
  const Flow resumed =
      fit_flow(cloud.points, {}, cloud.log_density, {.earlier = &begun}, Random(2));
  EXPECT_LT(fresh.divergence_to(resumed), std::min(0.05, fresh.divergence_to(begun)));
}

TEST(Flow, WeightsAreHonoured) {
  const Matrix points = Random(10).normals(1, 8000);
  Vector weights = points.values();
  for (double& weight : weights) weight = std::exp(0.5 * weight);  // tilts N(0, 1) to N(0.5, 1)
  weights = (1 / sum(weights)) * weights;
  const Flow flow = fit_flow(points, weights, {}, {}, Random(1));
  EXPECT_NEAR(flow.from_base(Matrix(1, 1))(0, 0), 0.5, 4 / std::sqrt(8000 * std::exp(-0.25)));
}

}  // namespace
}  // namespace retrodict::impl
