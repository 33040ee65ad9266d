#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

const std::vector<Component> kTwoHills{
    {3, {-4, 0}, Covariance::from_factor(Matrix::from_rows({{1, 0}, {0.5, 0.2}}))},
    {1, {5, 2}, Covariance::from_factor(Matrix::from_rows({{0.3, 0}, {0, 2}}))}};

TEST(Mixture, DrawsAndDensityBelongTogether) {
  // The mean of p/q under q is 1 only if q's draws follow its density and both are normalised.
  const Mixture normal(kTwoHills);
  const Mixture heavy(kTwoHills, 0.6);
  Random random(1);
  const Matrix points = heavy.draw(40'000, random);
  const Vector ratios = exp_each(normal.log_density(points) - heavy.log_density(points));
  const Moments moments = weighted_moments(Matrix(1, ratios.size(), ratios), {});
  EXPECT_NEAR(moments.mean[0], 1, 4 * std::sqrt(moments.covariance(0, 0) / ratios.size()));
  EXPECT_NEAR(normal.log_density(Matrix::repeat({5, 2}))[0], std::log(0.25 / 0.6) - kLogTwoPi,
              1e-12);
}

TEST(Mixture, AFitRecoversTheDensityThatMadeItsPoints) {
  constexpr size_t kCount = 4000;
  const Mixture truth(kTwoHills);
  Random random(2);
  const Mixture fit = fit_mixture(truth.draw(kCount, random), {}, kCount, 8, random);
  const Matrix fresh = truth.draw(10 * kCount, random);
  const double divergence = sum(truth.log_density(fresh) - fit.log_density(fresh)) / fresh.cols();
  EXPECT_LT(2 * kCount * divergence, 60);  // about χ² with 11 to 23 degrees of freedom
}

TEST(Mixture, RefiningAnExactStartInManyDimensionsKeepsIt) {
  const Mixture truth({{1, Vector(40, 0.0), Covariance::identity(40)}});
  Random random(3);
  const Mixture refined = refine_mixture(truth, truth.draw(200, random), {}, 2);
  const Matrix fresh = truth.draw(2000, random);
  // Plain maximum likelihood would lose 40 × 43 / (4 × 200) = 2 nats.
  EXPECT_LT(sum(truth.log_density(fresh) - refined.log_density(fresh)) / fresh.cols(), 0.2);
}

}  // namespace
}  // namespace retrodict::impl
