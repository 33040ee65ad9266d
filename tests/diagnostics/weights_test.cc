#include "diagnostics/weights.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

TEST(Weights, QuantilesSplitTheWeight) {
  Random random(1);
  for (const size_t count : {1, 7, 5000}) {
    Vector values = random.normals(count);
    for (double& value : values) value = std::pow(value, 3);
    const Vector weights = random.uniforms(count);
    const Vector levels{0.001, 0.05, 0.5, 0.95};
    const Vector quantiles = weighted_quantiles(values, weights, levels);
    for (size_t k = 0; k < levels.size(); ++k) {
      double below = 0;
      double at = 0;
      for (size_t i = 0; i < count; ++i) {
        if (values[i] <= quantiles[k]) (values[i] < quantiles[k] ? below : at) += weights[i];
      }
      EXPECT_LT(below, levels[k] * sum(weights));
      EXPECT_GE(below + at, levels[k] * sum(weights));
    }
  }
}

TEST(Weights, ResamplingIsWithinOneOfTheExpectedCounts) {
  Random random(2);
  const Vector weights{0.123, 0, 0.5, 0.377, 0};
  const Indices picked = resample(weights, 50, random);
  for (size_t i = 0; i < weights.size(); ++i) {
    EXPECT_LT(std::abs(std::ranges::count(picked, i) - 50 * weights[i]), 1);
  }
}

TEST(Weights, TheParetoShapeIsRecovered) {
  Random random(3);
  for (const double shape : {0.2, 0.9}) {
    Vector weights = random.uniforms(40'000);
    for (double& weight : weights) weight = std::pow(weight, -shape);
    EXPECT_NEAR(pareto_shape(weights), shape, 4 * (1 + shape) / std::sqrt(600));
    EXPECT_NEAR(sum(pareto_smoothed(weights)), 1, 1e-12);
  }
  EXPECT_EQ(pareto_shape(Vector(100, 0.01)), -kInfinity);
}

}  // namespace
}  // namespace retrodict::impl
