#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "problem/target/output_precision.h"
#include "reductions/emulator/charts.h"
#include "reductions/emulator/kriging.h"

namespace retrodict::impl {
namespace {

/// A row for each point.
Matrix waves_at(const Matrix& points) {
  Matrix values(points.cols(), 2);
  for (size_t p = 0; p < points.cols(); ++p) {
    values(p, 0) = std::sin(points(0, p) + points(1, p));
    values(p, 1) = points(0, p) * points(1, p);
  }
  return values;
}

TEST(Kriging, PassesThroughItsPointsAndIsSureOnlyThere) {
  const Matrix points = Random(1).normals(2, 12);
  const Kriging kriging = Kriging::fit(points, waves_at(points), Vector(12)).value();
  EXPECT_LT(norm((transpose(kriging.predict(points)) - waves_at(points)).values()), 1e-8);
  EXPECT_LT(largest(kriging.sds(points)), 1e-5);
  EXPECT_GT(kriging.sds(Matrix(2, 1, 10.0))[0], 0.5);
}

TEST(Kriging, LeavingOutIsTheSameAsFittingWithout) {
  constexpr size_t kCount = 15;
  constexpr double kNugget = 1e-3;
  const Matrix points = Random(2).normals(2, kCount), others = points.columns(0, kCount - 1);
  const Matrix last = points.columns(kCount - 1, 1);
  const auto left =
      Kriging::fit(points, waves_at(points), Vector(kCount, kNugget)).value().left_out(3);
  const Kriging without =
      Kriging::fit(others, waves_at(others), Vector(kCount - 1, kNugget)).value();
  for (size_t o = 0; o < 2; ++o)
    EXPECT_NEAR(left.residuals(o, 2), waves_at(last)(0, o) - without.predict(last)(o, 0), 1e-9);
  EXPECT_NEAR(left.sds[2], std::sqrt(std::pow(without.sds(last)[0], 2) + kNugget), 1e-9);
}

TEST(Charts, ManyValuesThatFollowFromFewKeepFewAxes) {
  const Matrix mixing = Random(3).normals(200, 3);
  const Matrix cloud = mixing * Random(4).normals(3, 40), fresh = mixing * Random(5).normals(3, 1);
  const OutputChart outputs(cloud, false, 96);
  // The centre is a median, which need not lie in their span.
  EXPECT_LE(outputs.coordinates(fresh).rows(), 4);
  EXPECT_LT(norm((outputs.outputs(outputs.coordinates(fresh)) - fresh).values()), 1e-9);
  const InputChart inputs(cloud, false, 4);
  EXPECT_TRUE(inputs.holds(fresh)[0]);
  EXPECT_FALSE(inputs.holds(Random(6).normals(200, 1))[0]);
}

/// Fifty smooth outputs along a short line, each passed through `spoil`.
double precision_after(const std::function<double(double)>& spoil) {
  Matrix outputs(50, OutputPrecision::kPoints);
  for (size_t o = 0; o < outputs.rows(); ++o) {
    for (size_t k = 0; k < outputs.cols(); ++k)
      outputs(o, k) = spoil(std::exp(0.031 * (o + 1.0) + k * OutputPrecision::kSpacing));
  }
  return precision_of(outputs);
}

TEST(OutputPrecision, ShowsRoundingAndNoiseToWithinAFactorOfFour) {
  const auto expect_near = [](double found, double truth) {
    EXPECT_LT(std::abs(std::log(found / truth)), std::log(4)) << found << " for " << truth;
  };
  Random random(7);
  EXPECT_LT(precision_after([](double y) { return y; }), 1e-15);
  expect_near(precision_after([](double y) { return std::round(1e3 * y) / 1e3; }), 2e-4);
  expect_near(precision_after([](double y) { return static_cast<float>(y); }), 4e-8);
  expect_near(precision_after([&](double y) { return y * (1 + 1e-5 * random.normal()); }), 1e-5);
  EXPECT_TRUE(std::isnan(precision_after([](double) { return 0.5; })));
}

}  // namespace
}  // namespace retrodict::impl
