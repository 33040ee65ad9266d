#include "density/triangular_map.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

/// a ~ N(0, 1), and b ~ N(a², (0.1 exp(a / 2))²). Rows: b, then a.
Vector log_horn(const Matrix& points) {
  Vector values;
  for (size_t p = 0; p < points.cols(); ++p) {
    const double a = points(1, p);
    const double sd = 0.1 * std::exp(a / 2);
    const double gap = (points(0, p) - a * a) / sd;
    values.push_back(-0.5 * (a * a + gap * gap) - std::log(sd) - kLogTwoPi);
  }
  return values;
}

TriangularMap bent_fit(const Matrix& points, const Vector& log_target) {
  const auto bent =
      TriangularMap::fit(points, Vector(points.cols(), 1.0 / points.cols()), log_target, {1, 0});
  if (!bent) throw std::logic_error("the points are flat");
  return *bent;
}

TEST(TriangularMap, FindsAWholeRidgeFromAPartOfIt) {
  Random random(1);
  const Matrix near_the_top = 0.15 * random.normals(2, 200);
  const TriangularMap bent = bent_fit(near_the_top, log_horn(near_the_top) + Vector(200, 7));
  const Matrix far = Matrix::from_columns({{4.1, 2}, {2.3, -1.5}, {0.05, 0}});
  const Vector gaps = bent.log_density(far) - log_horn(far);
  for (const double gap : gaps) EXPECT_NEAR(gap, 0, 0.05);
}

TEST(TriangularMap, DrawsFollowItsDensity) {
  constexpr size_t kCount = 40'000;
  Random random(2);
  const Matrix points = random.normals(2, 300);
  Vector skewed;
  for (size_t p = 0; p < points.cols(); ++p) {
    const double a = points(1, p);
    skewed.push_back(3 * a - 3 * std::exp(a) - 0.5 * std::pow(points(0, p) - 0.3 * a * a, 2));
  }
  const TriangularMap bent = bent_fit(points, skewed);
  const Mixture narrow({{1, {0, 0}, Covariance::from_sds({0.4, 0.4})}});
  for (const TriangularMap& density : {bent, bent.with_tails(1)}) {
    // The mean of any density over the one drawn from is 1.
    const Matrix draws = density.draw(kCount, random);
    const Vector ratios = exp_each(narrow.log_density(draws) - density.log_density(draws));
    const double mean = sum(ratios) / kCount;
    EXPECT_NEAR(mean, 1, 4 * std::sqrt((dot(ratios, ratios) / kCount - mean * mean) / kCount));
  }
}

}  // namespace
}  // namespace retrodict::impl
