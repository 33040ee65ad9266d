#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "support/known_posteriors.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

Result optimised(const std::string& toml, const std::string& method = "mle") {
  return result_from(toml, {.method = method});
}

const Optimum& best(const Result& result) { return result.candidates.at(0).optima.at(0); }

std::string message(const Result& result, const std::string& code) {
  const auto found = std::ranges::find(result.warnings, code, &Warning::code);
  return found == result.warnings.end() ? "" : found->message;
}

TEST(Optimisers, MatchLeastSquaresWithUnknownNoise) {
  const Result result = optimised(R"toml(
    data = {x = [-2, -1, 0, 1, 2], y = [1, 2, 2, 5, 5]}
    likelihood.y = "normal(a + b * x, sigma)"
    prior = {a = "flat()", b = "normal(-9, 0.1)", sigma = "half_normal(1)"}
    start.a = 0)toml");
  const double sigma = std::sqrt(1.9 / 5);
  const Vector values{3, 1.1, sigma};
  const Vector errors{sigma / std::sqrt(5), sigma / std::sqrt(10), sigma / std::sqrt(10)};
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_NEAR(best(result).values[i], values[i], 1e-9);
    EXPECT_NEAR(best(result).errors[i], errors[i], 1e-9);
  }
  EXPECT_TRUE(result.warnings.empty());
}

TEST(Optimisers, FindTheSizeOfAFlatParameterWithNoStart) {
  struct Curve {
    std::string formula;
    Vector x, truth;
    double (*at)(double x, double a, double b);
  };
  for (const Curve& curve : std::vector<Curve>{
           {"a * exp(-b * x)",
            {0, 300, 900, 2000, 3500, 6000},
            {4e4, 7e-4},
            [](double x, double a, double b) { return a * std::exp(-b * x); }},
           {"a * x / (b + x)",
            {1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4},
            {250, 2e-5},
            [](double x, double a, double b) { return a * x / (b + x); }},
           {"a / (1 + exp((b - x) / 12))",
            {1950, 1965, 1980, 1995, 2010, 2025},
            {9e6, 1987},
            [](double x, double a, double b) { return a / (1 + std::exp((b - x) / 12)); }},
           {"a * exp(-((x - b) / 15)^2)",
            {480, 495, 505, 515, 525, 540},
            {0.03, 511},
            [](double x, double a, double b) {
              return a * std::exp(-std::pow((x - b) / 15, 2));
            }}}) {
    Vector y;
    for (const double x : curve.x) y.push_back(curve.at(x, curve.truth[0], curve.truth[1]));
    const Result result =
        optimised(fmt::format("data = {{ x = {}, y = {} }}\nlikelihood.y = 'normal({}, {})'\n"
                              "prior = {{ a = 'flat()', b = 'flat()' }}",
                              curve.x, y, curve.formula, curve.truth[0] / 100));
    EXPECT_TRUE(result.reliable()) << curve.formula;
    for (size_t i = 0; i < 2; ++i)
      EXPECT_NEAR(best(result).values[i] / curve.truth[i], 1, 1e-6) << curve.formula;
  }
}

TEST(Optimisers, MapIsInTheUsersOwnParameters) {
  const Result result = optimised(R"toml(
    data.hits = 7
    likelihood.hits = "binomial(10, p)"
    prior.p = "beta(2, 4)")toml",
                                  "map");
  const double p = 8.0 / 14;
  EXPECT_NEAR(best(result).values[0], p, 1e-9);
  const double information = 10 / (p * (1 - p)) + 1 / (p * p) + 3 / ((1 - p) * (1 - p));
  EXPECT_NEAR(best(result).errors[0], 1 / std::sqrt(information), 1e-8);
}

TEST(Optimisers, FollowALongCurvedValleyFromFarAway) {
  const Result result = optimised(R"toml(
    data.x = [50, 60, 70, 80, 90, 100, 110, 120]
    data.y = [0, 0, 0, 0, 0, 0, 0, 0]
    likelihood.y = "normal(a * exp(b / (x + c)) - 0.01 * exp(5000 / (x + 300)), 1)"
    prior = {a = "flat()", b = "flat()", c = "flat()"}
    start = {a = 1, b = 1e5, c = 1e4})toml");
  EXPECT_NEAR(best(result).values[0], 0.01, 1e-9);
  EXPECT_NEAR(best(result).values[1], 5000, 1e-4);
}

TEST(Optimisers, DifferenceTheGradientOfAFreeFormDensity) {
  const Result result = optimised(R"toml(
    likelihood.log_density = "5 * log(rate) - 2 * rate"
    prior.rate = "exponential(1)")toml");
  EXPECT_NEAR(best(result).values[0], 2.5, 1e-8);
  EXPECT_NEAR(best(result).errors[0], 2.5 / std::sqrt(5), 1e-6);
}

TEST(Optimisers, ListEqualOptimaAndPreferTheStarts) {
  for (const double start : {-1, 1}) {
    const Result result = optimised(R"toml(
      data.y = 4
      likelihood.y = "normal(x^2, 0.1)"
      prior.x = "normal(0, 2)"
      start.x = )toml" + std::to_string(start));
    ASSERT_EQ(result.candidates[0].optima.size(), 2U);
    EXPECT_NEAR(best(result).values[0], 2 * start, 1e-9);
    EXPECT_NE(message(result, "equal-optima"), "");
    EXPECT_TRUE(result.reliable());
  }
}

TEST(Optimisers, StopOnABound) {
  const Result result = optimised(R"toml(
    data = {x = [-1, 0, 1], y = [3, 2, 1]}
    likelihood.y = "normal(a + b * x, 1)"
    prior = {a = "normal(0, 1)", b = "uniform(0, 5)"})toml");
  EXPECT_NEAR(best(result).values[0], 2, 1e-6);
  EXPECT_EQ(best(result).values[1], 0);
  EXPECT_NEAR(best(result).errors[0], 1 / std::sqrt(3), 1e-9);
  EXPECT_TRUE(std::isnan(best(result).errors[1]));
  EXPECT_NE(message(result, "optimum-at-bound"), "");
  EXPECT_TRUE(result.reliable());
}

TEST(Optimisers, NameTheCombinationThatIsDetermined) {
  for (const std::string slope : {"a * b", "a - b", "a / b"}) {
    const Result result = optimised(R"toml(
      data = {x = [-1, 0, 1], y = [-1, 1, 3]}
      prior = {a = "normal(3, 1)", b = "normal(2, 0.3)", c = "normal(0, 1)"}
      likelihood.y = "normal(c + x * ()toml" +
                                    slope + "), 1)\"");
    EXPECT_NE(message(result, "not-identified").find("only " + slope), std::string::npos) << slope;
    EXPECT_TRUE(std::isnan(best(result).errors[0]));
    EXPECT_NEAR(best(result).errors[2], 1 / std::sqrt(3), 1e-9);
    EXPECT_EQ(result.candidates[0].optima.size(), 1U);
  }
}

TEST(Optimisers, FindTheMedianAtItsCorner) {
  const Result result = optimised(R"toml(
    data.y = [1, 2, 7, 11, 40]
    likelihood.y = "laplace(centre, 3)"
    prior.centre = "normal(0, 10)")toml");
  EXPECT_NEAR(best(result).values[0], 7, 1e-4);
  EXPECT_TRUE(result.reliable());
}

/// A resonance of that width and centre, with a ripple for noise, and flat priors with no [start].
std::string unstarted_resonance(double centre, double width) {
  Vector x, y;
  for (int i = -30; i <= 30; ++i) {
    x.push_back(centre + 0.2 * i * width);
    y.push_back(1 - 0.4 / (1 + 0.04 * i * i) + (i % 2 == 0 ? 0.01 : -0.01));
  }
  return fmt::format(R"toml(
    data = {{ x = [{}], y = [{}] }}
    likelihood.y = "normal(b - A / (1 + ((x - m) / w)^2), s)"
    prior = {{ s = "flat(lower=0)", b = "flat()", A = "flat()", m = "flat()", w = "flat()" }})toml",
                     fmt::join(x, ","), fmt::join(y, ","));
}

TEST(Optimisers, WithNoStartFindTheOptimumOrSaySo) {
  const double truth = -61 * (std::log(0.01) + 0.5 * kLogTwoPi + 0.5);
  EXPECT_NEAR(best(optimised(unstarted_resonance(3e-4, 1e-4))).log_likelihood, truth, 0.5);
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Result result =
        result_from(unstarted_resonance(9.19e9, 4e5), {.method = "mle", .seed = seed});
    EXPECT_TRUE(best(result).log_likelihood > truth - 0.5 || has_warning_code(result, "no-start"))
        << seed;
  }
}

TEST(Optimisers, FlagAnOptimumThatDoesNotExist) {
  EXPECT_FALSE(optimised(R"toml(
    data = {x = [-2, -1, 1, 2], y = [0, 0, 1, 1]}
    likelihood.y = "bernoulli(inv_logit(b * x))"
    prior.b = "normal(0, 1)")toml")
                   .reliable());
  EXPECT_FALSE(optimised(R"toml(
    data.y = [1, 2]
    likelihood.y = "normal([a, b], sigma)"
    prior = {a = "normal(0, 1)", b = "normal(0, 1)", sigma = "half_normal(1)"})toml")
                   .reliable());
}

}  // namespace
}  // namespace retrodict::impl
