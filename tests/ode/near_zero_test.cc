// States that the solver leaves a rounding error below 0.

#include <gtest/gtest.h>

#include <cmath>

#include "support/targets.h"

namespace retrodict::impl {
namespace {

/// At 200 rates from 1 to 11, of which a bare solver would leave about half below 0.
Vector likelihoods(const std::string& toml) {
  Matrix rates(1, 200);
  for (size_t i = 0; i < rates.cols(); ++i) rates(0, i) = 1 + 0.05 * i;
  return plain_target_from(toml + "\nprior.k = 'uniform(0, 20)'")->evaluate(rates).log_likelihood;
}

const std::string kLateZeros = R"toml(
  data = { t = [60, 70, 80, 90], y = [0, 0, 0, 0] }
  ode.time = "t"
  ode.start = 0
)toml";

TEST(NearZero, ADecayedStateIsAPoissonMeanUnderEverySolver) {
  for (const std::string solver : {"'explicit'", "'stiff'", "'auto'\node.atol = 1e-8"}) {
    for (const double value : likelihoods(kLateZeros + "ode.solver = " + solver + R"toml(
      ode.states.a = { initial = 100, rate = "-k * a" }
      likelihood.y = "poisson(a)")toml"))
      ASSERT_NEAR(value, 0, 1e-5) << solver;
  }
}

TEST(NearZero, SoIsOneOfALargeStiffSystem) {
  for (const double value : likelihoods(kLateZeros + R"toml(
    ode.solver = "stiff"
    ode.states.a = { size = 40, initial = 100, rate = "-k * a - (a - mean(a))" }
    likelihood.y = "poisson(a[3])")toml"))
    ASSERT_NEAR(value, 0, 1e-5);
}

TEST(NearZero, ADecayedStateHasALogarithm) {
  for (const double value : likelihoods(R"toml(
    data = { t = [60, 70], y = [0.05, 0.05] }
    ode = { time = "t", start = 0, states.a = { initial = 100, rate = "-k * a" } }
    likelihood.y = "censored(lognormal(log(a), 0.2), lower=0.05)")toml"))
    ASSERT_NEAR(value, 0, 1e-9);
}

TEST(NearZero, DifferencesOfACumulativeStateAreCounts) {
  for (const std::string daily : {"c[2:4] - c[1:3]", "1000 - c[2:4]", "M @ c"}) {
    for (const double value : likelihoods(R"toml(
      data.t = [60, 70, 80, 90]
      tables.daily.y = [0, 0, 0]
      constants.M = [[-1, 1, 0, 0], [0, -1, 1, 0], [0, 0, -1, 1]]
      ode = { time = "t", start = 0, states.c = { initial = 0, rate = "k * (1000 - c)" } }
      likelihood."daily.y" = "poisson()toml" +
                                          daily + ")\""))
      ASSERT_NEAR(value, 0, 0.05) << daily;
  }
}

TEST(NearZero, AShareThatReachesOneIsAProbability) {
  for (const double value : likelihoods(kLateZeros + R"toml(
    ode.states.p = { initial = 0, rate = "k * (1 - p)" }
    model.all = "y + 5"
    likelihood.all = "binomial(5, p)")toml"))
    ASSERT_NEAR(value, 0, 1e-3);
}

TEST(NearZero, AStateThatIsTrulyNegativeStillFails) {
  for (const std::string model : {"rate = '-k * (a + 0.01)' }\nlikelihood.y = 'poisson(a)'",
                                  "rate = '-k * (a - 50)' }\nlikelihood.y = 'poisson(a - 50.1)'"}) {
    for (const double value : likelihoods(kLateZeros + "ode.states.a = { initial = 100, " + model))
      ASSERT_EQ(value, -kInfinity) << model;
  }
}

}  // namespace
}  // namespace retrodict::impl
