#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <set>

#include "core/random.h"
#include "report/smoothing.h"

namespace retrodict::impl {
namespace {

using Texts = std::vector<std::string>;

double height_at(const Polyline& density, double x) {
  size_t i = 0;
  while (i + 1 < density.x.size() && density.x[i] < x) ++i;
  return density.y.at(i);
}

double area_of(const std::vector<Polyline>& curves) {
  double twice = 0;
  for (const auto& [x, y] : curves) {
    for (size_t i = 0, j = x.size() - 1; i < x.size(); j = i++) twice += x[j] * y[i] - x[i] * y[j];
  }
  return std::abs(twice) / 2;
}

TEST(Ticks, AreRoundAndShort) {
  EXPECT_EQ(ticks_of({.low = -0.13, .high = 0.22}, 200, true).texts,
            (Texts{"−0.1", "0", "0.1", "0.2"}));
  EXPECT_EQ(ticks_of({"k", true, false, 0.008, 20}, 150, true).texts,
            (Texts{"0.01", "0.1", "1", "10"}));
  const Ticks tiny = ticks_of({.label = "k", .low = 0.9e-9, .high = 3.2e-9}, 70, true);
  EXPECT_EQ(tiny.texts, (Texts{"1", "2", "3"}));
  EXPECT_EQ(tiny.label, "k / 10⁻⁹");
  EXPECT_EQ(ticks_of({.label = "t", .low = 1e9 + 0.1, .high = 1e9 + 0.4}, 200, true).label,
            "t − 1000000000");
}

TEST(Ticks, DifferAndLieWithinAnyRange) {
  Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const double start = random.normal() * std::pow(10, 500 * random.uniform() - 250);
    Axis axis{"", trial % 2 == 0};
    axis.cover(start).cover(start * (1 + std::pow(10, 30 * random.uniform() - 18))).pad();
    const Ticks ticks = ticks_of(axis, 300, true);
    ASSERT_GE(ticks.values.size(), 2u) << axis.low << " to " << axis.high;
    ASSERT_EQ(std::set(ticks.texts.begin(), ticks.texts.end()).size(), ticks.texts.size());
    const double slack = 0.01 * (axis.high - axis.low);
    ASSERT_GE(ticks.values.front(), axis.low - slack);
    ASSERT_LE(ticks.values.back(), axis.high + slack);
  }
}

TEST(Density, KeepsABoundSharp) {
  const Vector draws = Random(1).uniforms(20'000);
  const Polyline density = density_of(draws, Sketch(draws), {.low = -1, .high = 2});
  EXPECT_GE(density.x.front(), 0);
  for (double x : {0.0, 0.5, 1.0}) EXPECT_NEAR(height_at(density, x), 1, 0.08);  // 4 se at an end
}

TEST(Density, AHeavyTailDoesNotFlattenIt) {
  Vector draws = Random(1).uniforms(20'000);
  for (double& draw : draws) draw = std::tan(std::numbers::pi * draw);
  const Sketch sketch(draws);
  const auto [low, high] = sketch.bulk({});
  EXPECT_LT(high - low, 40);
  EXPECT_NEAR(height_at(density_of(draws, sketch, {.low = low, .high = high}), 0),
              1 / std::numbers::pi, 0.03);
}

TEST(Contours, EncloseTheRightAreaEvenOnAThinCurvedRidge) {
  Random random(1);
  const Vector xs = random.normals(8000);
  for (const auto& [thickness, bend] : {std::pair{1.0, 0.0}, {1e-4, 0.0}, {0.02, 1.0}}) {
    Vector ys = xs;
    for (double& y : ys) y += bend * y * y + thickness * random.normal();
    const Axis axis{.low = -6, .high = 6};
    // A standard normal holds half its mass in a disc of area 2π ln 2. From 8,000 draws that area
    // has a standard error of 1.6%, and the grid adds a little.
    const double exact = 2 * std::numbers::pi * std::numbers::ln2 * thickness;
    EXPECT_NEAR(area_of(contours_of(xs, ys, axis, axis, {0.5})[0]) / exact, 1, 0.08);
    EXPECT_NEAR(area_of(contours_of(ys, xs, axis, axis, {0.5})[0]) / exact, 1, 0.08);
  }
}

}  // namespace
}  // namespace retrodict::impl
