#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "commands/asymptotics.h"
#include "commands/simulate.h"
#include "diagnostics/weights.h"
#include "support/approximations.h"

namespace retrodict::impl {
namespace {

Simulation simulated(const std::string& toml, const Scenario& scenario, size_t count = 1) {
  return simulate_problem(parse_description(toml, "test.toml", "."), {}, scenario, count);
}

std::string simulation_refusal(const std::string& toml, const Scenario& scenario) {
  try {
    simulated(toml, scenario);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

Asymptotics limit_of(const std::string& toml, const std::vector<std::string>& routes = {}) {
  return study_asymptotics(parse_description(toml, "test.toml", "."), {}, {}, routes);
}

const char* const kNested = R"toml(
  data.y = 0
  likelihood.y = "normal(leaf, 2)"
  prior = { leaf = "normal(branch, 1)", branch = "normal(root, 3)", root = "uniform(0, 1)" }
)toml";

TEST(Simulate, DrawsTheOpenParametersGivenTheRest) {
  constexpr size_t kSets = 2000;
  const Simulation made = simulated(kNested, {.at = {"branch=5"}}, kSets);
  const size_t leaf = std::ranges::find(made.names, "leaf") - made.names.begin();
  Matrix values(2, kSets);
  for (size_t s = 0; s < kSets; ++s) {
    values.set_column(s, {made.sets[s].parameters[leaf], made.sets[s].observations[0].second[0]});
  }
  const Moments moments = weighted_moments(values, {});
  const Vector variances{1, 5};
  for (size_t i = 0; i < 2; ++i) {
    EXPECT_NEAR(moments.mean[i], 5, 4 * std::sqrt(variances[i] / kSets));
    EXPECT_NEAR(moments.covariance(i, i) / variances[i], 1, 4 * std::sqrt(2.0 / kSets));
  }
}

TEST(Simulate, WritesTheTableWithItsObservationsReplaced) {
  const Simulation made = simulated(R"toml(
    data = { x = [1, 2], y = [7, 7] }
    likelihood.y = "normal(line[1] + line[2] * x, 1e-30)"
    prior.line = { dist = "flat()", size = 2 }
  )toml",
                                    {.at = {"line=[1, 0.5]"}});
  EXPECT_EQ(simulation_csv(made), "x,y\n1,1.5\n2,2\n");
}

TEST(Simulate, DrawsAgainWhereTheModelFails) {
  const Simulation made = simulated(
      "data.y = 1\nlikelihood.y = 'normal(sqrt(m), 1)'\nprior.m = 'normal(0, 1)'", {}, 50);
  EXPECT_GT(made.redrawn, 0);
  for (const Simulation::DataSet& set : made.sets) EXPECT_GT(set.parameters[0], 0);
}

TEST(Simulate, RefusalsNameTheCause) {
  for (const auto& [setting, cause] : {std::pair{"brunch=1", "did you mean 'branch'"},
                                       {"root=2", "outside its prior's range"},
                                       {"root=[1, 2]", "needs 1"},
                                       {"root", "NAME=VALUE"}}) {
    EXPECT_NE(simulation_refusal(kNested, {.at = {setting}}).find(cause), std::string::npos)
        << cause;
  }
  EXPECT_NE(simulation_refusal(kNested, {.candidate = "other"}).find("has prior"),
            std::string::npos);
  EXPECT_NE(simulation_refusal("data.y = 1\nlikelihood.y = 'normal(m, 1)'\nprior.m = 'flat()'", {})
                .find("--at m="),
            std::string::npos);
}

// The posterior is N(1, 1/2) and the limit N(2, 1); by quadrature they are 0.4579 apart.
TEST(Asymptotics, MeasuresAKnownDistance) {
  const Asymptotics study =
      limit_of("data.y = 2\nlikelihood.y = 'normal(m, 1)'\nprior.m = 'normal(0, 1)'", {"noise"});
  EXPECT_NEAR(study.distance_now, 0.4579, 0.02);
  EXPECT_NEAR(study.truth[0], 1, 1e-3);
}

TEST(Asymptotics, ARidgeStraightensAtTheTheoremsRate) {
  const Asymptotics study = limit_of(kRidgeProblem);
  ASSERT_EQ(study.routes.size(), 2);
  EXPECT_TRUE(study.warnings.empty() && study.undetermined.empty());
  for (const Asymptotics::Route& route : study.routes) EXPECT_NEAR(route.rate, -0.5, 0.05);
}

TEST(Asymptotics, PoissonCountsFollowTheTheoremsRate) {
  const Asymptotics study =
      limit_of("data.y = [3, 5]\nlikelihood.y = 'poisson(m)'\nprior.m = 'gamma(2, 1)'");
  ASSERT_EQ(study.routes.size(), 1);
  EXPECT_NEAR(study.routes[0].rate, -0.5, 0.07);
}

TEST(Asymptotics, SaysWhyTwoModesNeverBecomeOneGaussian) {
  const Asymptotics study = limit_of(kTwoModeProblem, {"noise"});
  EXPECT_NEAR(study.routes[0].steps.back().distance.value, 1 - kTwoModeUpperMass, 0.03);
  const std::string text = asymptotics_text(study, false);
  for (const char* words : {"does not apply", "singular", "several optima"}) {
    EXPECT_NE(text.find(words), std::string::npos) << text;
  }
}

}  // namespace
}  // namespace retrodict::impl
