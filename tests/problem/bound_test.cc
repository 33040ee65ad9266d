// The bound on the likelihood, and the candidates that it rules out.

#include <gmock/gmock.h>

#include <cmath>

#include "support/problems.h"

namespace retrodict::impl {
namespace {

double bound_of(const std::string& law, const std::string& prior) {
  return target_from("data.y = [1, 5]\nlikelihood.y = '" + law + "'\nprior.a = '" + prior + "'")
      ->traits()
      .structure.most_log_likelihood;
}

TEST(LikelihoodBound, FollowsThePriorsSupport) {
  EXPECT_NEAR(bound_of("normal(a, 1)", "normal(0, 1)"), -kLogTwoPi, 1e-9);
  EXPECT_NEAR(bound_of("normal(a, 1)", "uniform(-1, 0)"), -kLogTwoPi - 13, 1e-9);
  EXPECT_EQ(bound_of("normal(0, a)", "half_normal(1)"), kInfinity);
  EXPECT_LE(bound_of("poisson(a)", "half_normal(1)"), 0);
  EXPECT_EQ(bound_of("uniform(0, a)", "uniform(1, 4)"), -kInfinity);
  EXPECT_GE(bound_of("uniform(0, a)", "uniform(1, 6)"), -2 * std::log(5));
}

TEST(LikelihoodBound, AnImpossibleCandidateLosesWithoutFlaggingTheRun) {
  for (const std::string narrow :
       {"a = 'uniform(1, 4)'", "a = 4", "a = 'uniform(1, 9)', likelihood.y = 'uniform(0, 2)'"}) {
    const Result result = result_from(R"toml(
      data.y = [1, 5]
      likelihood.y = "uniform(0, a)"
      candidates.wide.a = "uniform(1, 9)"
      candidates.narrow = { )toml" + narrow +
                                      " }");
    SCOPED_TRACE(narrow);
    EXPECT_TRUE(result.reliable());
    EXPECT_EQ(result.selected, 0);
    EXPECT_EQ(result.candidates[1].posterior_belief.value, 0);
    const Estimate evidence = result.candidates[0].log_evidence;
    EXPECT_NEAR(evidence.value, std::log((1.0 / 5 - 1.0 / 9) / 8), 4.5 * evidence.error);
  }
}

TEST(LikelihoodBound, RulesOutACandidateOnWhichAMethodFindsNoFooting) {
  const Result result = result_from(R"toml(
    data.y = [1, 5]
    likelihood.y = "uniform(0, a)"
    candidates = { wide.a = "uniform(5, 9)", narrow.a = "uniform(1, 4)" })toml",
                                    {.method = "smc"});
  EXPECT_TRUE(result.reliable());
  EXPECT_EQ(result.candidates[0].posterior_belief.value, 1);
}

TEST(LikelihoodBound, DataThatNoCandidateAllowsAreNotAnAnswer) {
  EXPECT_THAT(refusal_of("data.y = 5\nlikelihood.y = 'uniform(0, a)'\nprior.a = { each = [1, 2] }"),
              testing::HasSubstr("5 cannot come from a uniform"));
  EXPECT_FALSE(result_from("data.y = 5\nlikelihood.y = 'uniform(0, a)'\nprior.a = 'uniform(1, 4)'")
                   .reliable());
}

}  // namespace
}  // namespace retrodict::impl
