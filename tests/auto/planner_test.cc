// Each of the planner's choices, and each route.

#include <gmock/gmock.h>

#include <cmath>

#include "auto/exploration.h"
#include "auto/planned.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

using testing::Contains;
using testing::ElementsAre;

constexpr const char* kCountsProblem = "data.y = [3, 5]\nlikelihood.y = 'poisson(x)'\n";

void expect_route(const Inference& inference, const std::string& route, double log_evidence) {
  EXPECT_EQ(inference.route, route);
  EXPECT_FALSE(inference.flagged());
  ASSERT_TRUE(inference.log_evidence);
  EXPECT_NEAR(inference.log_evidence->value, log_evidence,
              4 * inference.log_evidence->error + 1e-5);
}

/// No proposal is good enough, so the other routes must serve.
Policy without_importance() {
  Policy policy = unreduced();
  policy.most_inefficiency = policy.most_inefficiency_without_gradient = 0;
  return policy;
}

TEST(Routes, NothingRandomIsExact) {
  expect_route(planned(std::string(kCountsProblem) + "prior.x = 4")[0], "exact",
               8 * std::log(4) - 8 - std::log(720));
}

TEST(Routes, ImportanceSamplingComesFirst) {
  const KnownPosterior known = curved_ridge();
  const Inference inference = planned(known.toml, unreduced())[0];
  expect_route(inference, "importance", known.log_evidence);
  EXPECT_THAT(choices(inference, "route"), ElementsAre("importance"));
}

TEST(Routes, ChainsServeWhereNoProposalDoes) {
  const KnownPosterior known = skewed_rate();
  const Inference inference = planned(known.toml, without_importance())[0];
  expect_route(inference, "nuts + bridge", known.log_evidence);
  EXPECT_THAT(choices(inference, "proposal"), Contains("give up"));
}

TEST(Routes, TemperingGoesBeforeChainsWhereThereAreManyModes) {
  Policy policy = without_importance();
  policy.most_chain_modes = 1;
  const Inference inference = planned(kTwoModeProblem, policy)[0];
  expect_route(inference, "smc", kTwoModeLogEvidence);
  EXPECT_THAT(choices(inference, "route"), ElementsAre("importance", "not nuts", "smc"));
}

TEST(Routes, TemperedParticlesCanGiveTheProposal) {
  Policy policy = unreduced();
  policy.tempering_inefficiency = 0;
  expect_route(planned(kTwoModeProblem, policy)[0], "smc + importance", kTwoModeLogEvidence);
}

TEST(Routes, NoSamplerStartsOnTheLastOfTheBudget) {
  const Inference inference = planned(skewed_rate().toml, without_importance(), 2500)[0];
  EXPECT_THAT(choices(inference, "route"), Contains("not nuts"));
  EXPECT_TRUE(inference.flagged());
}

TEST(Planner, AWidePriorLeadsAndANarrowerOneFollows) {
  const auto found = planned(std::string(kCountsProblem) + R"toml(
    candidates.narrow.x = "lognormal(1.4, 1)"
    candidates.wide.x = "lognormal(1.4, 2)"
    candidates.apart.x = "lognormal(4, 0.05)"
  )toml");
  EXPECT_THAT(choices(found[0], "pool"), ElementsAre("follow"));
  EXPECT_TRUE(choices(found[0], "search").empty());
  EXPECT_FALSE(choices(found[1], "search").empty());
  EXPECT_THAT(choices(found[2], "pool"), ElementsAre("lead"));
  EXPECT_EQ(found[0].unsearched, std::max(found[1].unsearched, found[0].unsearched));
}

TEST(Planner, ScansOnlyWhereThereIsASignOfTrouble) {
  EXPECT_THAT(choices(planned(skewed_rate().toml)[0], "search"), ElementsAre("starts alone"));
  for (const std::string trouble : {"data.y = 0.5\nlikelihood.y = 'normal(sin(x), 0.3)'",
                                    "data.y = 40\nlikelihood.y = 'poisson(exp(x / 4))'"}) {
    EXPECT_THAT(choices(planned(trouble + "\nprior.x = 'normal(0, 1)'")[0], "search"),
                Contains("scans"))
        << trouble;
  }
}

TEST(Planner, LogsEachDecisionAsItIsMade) {
  std::vector<std::string> heard;
  const Result result =
      result_from(curved_ridge().toml,
                  {.on_decision = [&](const std::string& line) { heard.push_back(line); }});
  const std::vector<Decision>& decisions = result.candidates[0].decisions;
  ASSERT_EQ(heard.size(), decisions.size());
  ASSERT_FALSE(heard.empty());
  for (size_t k = 0; k < heard.size(); ++k) {
    EXPECT_FALSE(decisions[k].reason.empty());
    EXPECT_THAT(heard[k], testing::HasSubstr(decisions[k].reason));
  }
}

TEST(Exploration, AdaptsAgainWithNoPointToReachFor) {
  const MethodRun run(skewed_rate().toml);
  Task task{0, "only", run.target, run.context, Random(1)};
  const Policy policy;
  Exploration exploration(task, policy, 1);
  exploration.adapt();
  exploration.adapt_again({});
  EXPECT_TRUE(exploration.succeeded());
}

}  // namespace
}  // namespace retrodict::impl
