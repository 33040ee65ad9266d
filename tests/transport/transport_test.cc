#include <gtest/gtest.h>

#include <cmath>

#include "diagnostics/weights.h"
#include "methods/transport/smc.h"
#include "methods/transport/tempering.h"
#include "modes/search.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

class EachTransportMethod : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Transport, EachTransportMethod,
                         testing::Values("grid", "importance", "smc"));

TEST_P(EachTransportMethod, RecoversKnownPosteriors) {
  for (const auto known :
       {correlated_gaussian, skewed_rate, unequal_modes, hidden_wall, curved_ridge}) {
    expect_recovers(known(), GetParam());
  }
}

TEST_P(EachTransportMethod, FlagsARunThatItsBudgetCutsShort) {
  for (const size_t most : {5, 700, 3000}) {
    const Result result =
        result_from(curved_ridge().toml, {.method = GetParam(), .max_evaluations = most});
    EXPECT_FALSE(result.reliable());
    EXPECT_LE(result.evaluations.model, most);
  }
}

TEST(Grid, CountsHeavyTailsBehindAValley) {
  // The likelihood all but vanishes at 0. The evidence is by adaptive quadrature.
  const Result result = result_from(R"toml(
    data.y = 2
    likelihood.y = "normal(0, sqrt(9 * a^2 + 0.05^2))"
    prior.a = "cauchy(0, 2)"
  )toml",
                                    {.method = "grid"});
  const Estimate& found = result.candidates[0].log_evidence;
  EXPECT_NEAR(found.value, -2.93758723, 4 * found.error);
}

TEST(Smc, IsFlaggedWhileTheSearchWasStillFindingModes) {
  Budget budget;
  Search search = find_modes(target_from(unequal_modes().toml), {}, budget, Random(1));
  for (const bool saturated : {true, false}) {
    search.saturated = saturated;
    const Context context{.budget = budget, .random = Random(2), .tolerance = 0.05, .ess = 200};
    EXPECT_EQ(run_smc_from(search, context).flagged(), !saturated);
  }
}

TEST(Transport, GivesAnHonestErrorOnTheEvidence) {
  for (const char* method : {"importance", "smc"}) {
    EXPECT_NEAR(evidence_rms_z(skewed_rate(), method, 32), 1, 4 / std::sqrt(64)) << method;
  }
}

TEST(Transport, RefusesToDrawFromAnImproperPrior) {
  const std::string toml = R"toml(
    data.y = 1
    likelihood.y = "normal(x, 2)"
    prior.x = "flat()"
    start.x = 0
  )toml";
  EXPECT_THROW(result_from(toml, {.method = "smc"}), InputError);
  EXPECT_THROW(result_from(toml + "run.importance.proposal = 'prior'", {.method = "importance"}),
               InputError);
  for (const char* method : {"grid", "importance"}) {
    const Result result = result_from(toml, {.method = method});
    EXPECT_NEAR(quantity(result.posterior, "x").sd, 2, 4 * 2 / std::sqrt(4000)) << method;
    EXPECT_TRUE(std::isnan(result.candidates[0].log_evidence.value));
  }
}

TEST(Importance, FromThePriorIsRightOrGivesUpEarly) {
  const std::string from_prior = "run.importance.proposal = 'prior'";
  expect_recovers(correlated_gaussian(), "importance", from_prior);
  const Result far = result_from(R"toml(
    data.y = 30
    likelihood.y = "normal(x, 0.1)"
    prior.x = "normal(0, 1)"
  )toml" + from_prior,
                                 {.method = "importance"});
  EXPECT_FALSE(far.reliable());
  EXPECT_LT(far.evaluations.model, 1'000'000);
}

TEST(Tempering, GivesAConstantLikelihoodExactly) {
  const TargetPtr target =
      target_from("likelihood.log_density = '0 * x - 7'\nprior.x = 'gamma(2, 1)'");
  const DensityPtr prior = prior_as_density(target);
  const auto path = transport::explore_path(*target, *prior, 200, Random(1));
  EXPECT_NEAR(transport::follow_path(*target, *prior, path.stages, 50, Random(2)).log_evidence, -7,
              1e-12);
}

TEST(Tempering, AFrozenPathIsUnbiasedEvenWithFewParticles) {
  const KnownPosterior known = correlated_gaussian();
  const TargetPtr target = target_from(known.toml);
  const DensityPtr prior = prior_as_density(target);
  const auto path = transport::explore_path(*target, *prior, 500, Random(1));
  ASSERT_GE(path.stages.size(), 3);
  Matrix ratios(1, 2000);
  for (size_t r = 0; r < ratios.cols(); ++r) {
    const auto replicate =
        transport::follow_path(*target, *prior, path.stages, 8, Random(2).child(r));
    ratios(0, r) = std::exp(replicate.log_evidence - known.log_evidence);
  }
  const Moments moments = weighted_moments(ratios, {});
  EXPECT_NEAR(moments.mean[0], 1, 4 * std::sqrt(moments.covariance(0, 0) / ratios.cols()));
}

TEST(Tempering, ReachesAPosteriorFarOutInThePrior) {
  const TargetPtr target =
      target_from("data.y = 60\nlikelihood.y = 'normal(x, 1)'\nprior.x = 'normal(0, 1)'");
  const auto path = transport::explore_path(*target, *prior_as_density(target), 1000, Random(1));
  const Matrix particles = target->to_parameters(path.particles.points).points;
  EXPECT_NEAR(weighted_moments(particles, {}).mean[0], 30, 4 * std::sqrt(0.5 / 250));
}

TEST(Grid, IsExactToItsTruncationOnSmoothProblems) {
  for (const auto make : {correlated_gaussian, skewed_rate, curved_ridge}) {
    const KnownPosterior known = make();
    const Result result = result_from(known.toml, {.method = "grid", .tolerance = 1e-5});
    EXPECT_NEAR(result.candidates[0].log_evidence.value, known.log_evidence, 1e-5);
    EXPECT_NEAR(quantity(result.posterior, "x").mean, known.mean, 1e-4);
  }
}

TEST(Grid, FollowsCauchyTailsAndResolvesQuantilesInFourDimensions) {
  const Result result = result_from(R"toml(
    likelihood.log_density = "0 * (x + sum(w))"
    prior = { x = "cauchy(0, 1)", w = { dist = "normal(0, 1)", size = 3 } }
  )toml",
                                    {.method = "grid"});
  EXPECT_TRUE(result.reliable());
  EXPECT_NEAR(result.candidates[0].log_evidence.value, 0, 1e-3);
  EXPECT_NEAR(quantity(result.posterior, "w[1]").q95, 1.6449, 0.03);
}

TEST(Grid, FlagsAnImproperPosteriorAndRefusesFiveParameters) {
  const std::string flat =
      "likelihood.log_density = '-log1p(exp(-x))'\nprior.x = 'flat()'\nstart.x = 0";
  EXPECT_FALSE(result_from(flat, {.method = "grid"}).reliable());
  const std::string five =
      "likelihood.log_density = 'sum(x)'\nprior.x = { dist = 'normal(0, 1)', size = 5 }";
  EXPECT_THROW(result_from(five, {.method = "grid"}), InputError);
}

}  // namespace
}  // namespace retrodict::impl
