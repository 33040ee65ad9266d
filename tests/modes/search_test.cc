#include "modes/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

Search search_of(const std::string& toml, const SearchOptions& options = {}, size_t seed = 1) {
  Budget budget;
  return find_modes(target_from(toml), options, budget, Random(seed));
}

Vector values_at(const Search& search, size_t mode) {
  return search.target->to_parameters(Matrix::repeat(search.modes[mode].point)).points.values();
}

double normal_log_density(double x, double variance) {
  return -0.5 * (x * x / variance + std::log(variance) + kLogTwoPi);
}

TEST(Search, GivesTheExactEvidenceOfAThinLinearRidge) {
  for (const std::string likelihood :
       {"y = 'normal(a + 2 * b, 1e-6)'",
        "log_density = '-0.5e12 * (a + 2 * b - y)^2 - log(1e-6 * sqrt(2 * pi))'"}) {
    const Search search = search_of("data.y = 3\nlikelihood." + likelihood +
                                    "\nprior = {a = 'normal(0, 1)', b = 'normal(0, 1)'}");
    ASSERT_EQ(search.modes.size(), 1U);
    EXPECT_NEAR(search.modes[0].log_mass, normal_log_density(3, 5), 2e-3);
    EXPECT_NEAR(values_at(search, 0)[1], 1.2, 1e-3);
  }
}

TEST(Search, FindsASmallNarrowModeFromEverySeed) {
  const TargetPtr target = target_from(R"toml(
    data.y = 3
    likelihood.y = "normal(abs(x), 0.01)"
    prior.x = "normal(0.6, 1)")toml");
  for (size_t seed = 0; seed < 40; ++seed) {
    Budget budget;
    const Search search =
        find_modes(target, {.policy = search_policy(seed % 2 == 1)}, budget, Random(seed));
    ASSERT_EQ(search.modes.size(), 2U) << seed;
    EXPECT_NEAR(search.modes[0].log_mass, normal_log_density(2.4, 1.0001), 1e-4);
    EXPECT_NEAR(search.modes[1].log_mass, normal_log_density(3.6, 1.0001), 1e-4);
  }
}

TEST(Search, FindsAPeakInACornerThatStepsCutOff) {
  const TargetPtr target = target_from(R"toml(
    model.peak = "30 - ((a + 2)^2 + (b - 2)^2 + (c - 1.5)^2) / (2 * 0.01^2)"
    model.decoy = "-2 * ((a - 1)^2 + (b + 1)^2 + c^2)"
    likelihood.log_density = "ifelse(a < -1 and b > 1 and c > 0.8, peak, decoy)"
    prior = { a = "normal(0, 1)", b = "normal(0, 1)", c = "normal(0, 1)" })toml");
  const double truth = 30 + 1.5 * (kLogTwoPi + std::log(1e-4)) + 2 * normal_log_density(2, 1.0001) +
                       normal_log_density(1.5, 1.0001);
  for (size_t seed = 0; seed < 10; ++seed) {
    Budget budget;
    const Search search = find_modes(target, {.scans = Scans::on_trouble}, budget, Random(seed));
    EXPECT_NEAR(search.modes[0].log_mass, truth, 1e-3) << seed;
  }
}

TEST(Search, TakesRunsThatStallOnKinksForOneModeButKeepsATrueSecond) {
  const std::string toml =
      "prior.x = { dist = 'normal(0, 1.5)', size = 16 }\n"
      "likelihood.log_density = '-6 * sum(abs(diff(x)))";
  EXPECT_EQ(search_of(toml + "'").modes.size(), 1U);
  const Search two = search_of(toml + " - 20 * abs(abs(mean(x)) - 1)'");
  ASSERT_GE(two.modes.size(), 2U);
  const auto is_across = [&](const Mode& mode) {
    return mode.point[0] * two.modes[0].point[0] < 0;
  };
  EXPECT_TRUE(std::ranges::any_of(two.modes, is_across));
}

TEST(Search, GoesOnWhileNewModesTurnUp) {
  const Search search = search_of(R"toml(
    likelihood.log_density = "40 * (cos(a) + cos(b))"
    prior = {a = "uniform(-pi, 7 * pi)", b = "uniform(-pi, 5 * pi)"})toml");
  EXPECT_EQ(search.modes.size(), 12U);
  EXPECT_TRUE(search.saturated);
}

TEST(Search, MeasuresTheTrueCurvatureWhereTheFisherInformationIsZero) {
  const Search search = search_of(R"toml(
    data.y = -5
    likelihood.y = "normal(x^2, 1)"
    prior.x = "normal(0, 1)")toml");
  ASSERT_EQ(search.modes.size(), 1U);
  EXPECT_NEAR(search.modes[0].covariance.sds()[0], 1 / std::sqrt(11), 1e-4);
}

TEST(Search, LeavesASaddleOnBothSides) {
  const Search search = search_of(R"toml(
    data.y = 4
    likelihood.y = "normal(x^2, 1)"
    prior.x = "normal(0, 1)"
    start.x = 0)toml",
                                  {.starts = 1});
  ASSERT_EQ(search.modes.size(), 2U);
  EXPECT_NEAR(std::abs(values_at(search, 0)[0]), std::sqrt(3.5), 1e-4);
}

TEST(Search, GivesACornerItsWholeWidth) {
  const Search search = search_of(R"toml(
    likelihood.log_density = "-20 * abs(x - 1)"
    prior.x = "normal(0, 3)")toml");
  ASSERT_EQ(search.modes.size(), 1U);
  EXPECT_NEAR(values_at(search, 0)[0], 1, 1e-3);
  EXPECT_NEAR(std::log(search.modes[0].covariance.sds()[0] * 20 / std::numbers::sqrt2), 0, 0.7);
}

TEST(Search, ReachesTheEdgeOfTheRegionWhereTheModelWorks) {
  const Search search = search_of(R"toml(
    data.y = -2
    likelihood.y = "normal(x + 0 * sqrt(x - 1), 1)"
    prior.x = "normal(0, 1)")toml");
  ASSERT_FALSE(search.modes.empty());
  EXPECT_NEAR(values_at(search, 0)[0], 1, 1e-3);
  EXPECT_FALSE(search.modes[0].converged);
}

TEST(Search, DoesNotFallDownAFunnel) {
  const Search search = search_of(R"toml(
    data.y = [3, -1, 0, 2, -2, 1]
    likelihood.y = "normal(effect, 5)"
    [prior]
    tau = "half_normal(3)"
    effect = {dist = "normal(0, tau)", size = 6})toml");
  ASSERT_FALSE(search.modes.empty());
  EXPECT_TRUE(search.modes[0].converged);
  EXPECT_GT(values_at(search, 0)[0], 0.5);
}

TEST(Search, MergesByMassAndNotByCount) {
  const auto mode_at = [](double x, double log_density) {
    Mode mode{.point = {x}, .log_density = log_density};
    mode.fit(Covariance::identity(1));
    return mode;
  };
  const std::vector<Mode> before{mode_at(0, 0), mode_at(20, -1)};
  EXPECT_NEAR(heaviest_new_share({mode_at(50, std::log(9)), before[0]}, before), 0.9, 1e-12);
  EXPECT_EQ(heaviest_new_share({mode_at(0.01, 0), mode_at(20.01, -1)}, before), 0);
}

TEST(Search, SpendsLittleAndEndsWithWhatItHas) {
  const std::string banana = R"toml(
    data.y = [0, 1]
    likelihood.y = "normal([b - a^2, a], [0.01, 1])"
    prior = {a = "normal(0, 10)", b = "normal(0, 10)"})toml";
  for (const size_t limit : {100'000, 90}) {
    ProblemSetup setup;
    setup.budget = std::make_shared<Budget>(Budget::Limits{.evaluations = limit});
    const Search search = find_modes(target_from(banana, setup), {}, *setup.budget, Random(1));
    ASSERT_FALSE(search.modes.empty());
    EXPECT_LE(setup.budget->spent(), std::min<size_t>(limit, 400));
  }
}

}  // namespace
}  // namespace retrodict::impl
