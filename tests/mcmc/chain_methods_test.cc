#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "methods/mcmc/verdict.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

double chain_diagnostic(const Result& result, std::string_view name) {
  const NamedValues& all = result.candidates.front().diagnostics;
  const auto found = std::ranges::find(all, name, &NamedValues::value_type::first);
  return found == all.end() ? kNaN : found->second;
}

class EachChainMethod : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Mcmc, EachChainMethod,
                         testing::Values("metropolis", "pcn", "mala", "nuts"));

TEST_P(EachChainMethod, RecoversKnownPosteriors) {
  for (const auto known :
       {correlated_gaussian, skewed_rate, unequal_modes, hidden_wall, curved_ridge}) {
    expect_recovers(known(), GetParam());
  }
}

TEST_P(EachChainMethod, GivesAnHonestErrorOnTheEvidence) {
  EXPECT_NEAR(evidence_rms_z(skewed_rate(), GetParam(), 32), 1, 4 / std::sqrt(64));
}

TEST_P(EachChainMethod, FlagsARunThatItsBudgetCutsShort) {
  for (const size_t most : {5, 700, 6000}) {
    const Result result =
        result_from(curved_ridge().toml, {.method = GetParam(), .max_evaluations = most});
    EXPECT_FALSE(result.reliable());
    EXPECT_LE(result.evaluations.model, most);
  }
}

TEST_P(EachChainMethod, FlagsAnImproperPosterior) {
  const std::string toml = R"toml(
    data.y = 1
    likelihood.y = "normal(x + w, 1)"
    prior = { x = "flat()", w = "flat()" }
    start = { x = 0, w = 0 }
  )toml";
  EXPECT_FALSE(result_from(toml, {.method = GetParam(), .max_evaluations = 200'000}).reliable());
}

TEST(Nuts, WeighsABaseThatHasNoPeakOfItsOwn) { expect_recovers(spike_on_slab(), "nuts"); }

TEST(Nuts, IsRightUnderEveryMetric) {
  for (const char* metric : {"dense", "low-rank", "diagonal"}) {
    expect_recovers(correlated_gaussian(), "nuts", fmt::format("run.nuts.metric = '{}'", metric));
  }
}

// A slip in the tree's bookkeeping biases the variance by a few percent at most.
TEST(Nuts, HasNoSmallBiasInLongOrShortTrees) {
  const KnownPosterior known = correlated_gaussian();
  for (const char* options : {"metric = 'diagonal'", "acceptance = 0.6", "max_depth = 1"}) {
    const Result result = result_from(fmt::format("{}run.nuts.{}", known.toml, options),
                                      {.method = "nuts", .ess = 40'000});
    EXPECT_NEAR(quantity(result.posterior, "x").sd / known.sd, 1, 4 / std::sqrt(40'000)) << options;
  }
}

TEST(Nuts, FlagsDivergencesThatItMayNotCure) {
  const Result result = result_from(curved_ridge().toml + "run.nuts.acceptance = 0.4",
                                    {.method = "nuts", .ess = 400});
  EXPECT_FALSE(result.reliable());
  EXPECT_TRUE(has_warning_code(result, "divergences"));
}

TEST(Nuts, GivesTheSameDrawsAtAnyThreadCount) {
  const auto draws = [](size_t threads) {
    return result_from(unequal_modes().toml, {.method = "nuts", .threads = threads})
        .candidates[0]
        .draws.values;
  };
  EXPECT_EQ(draws(1), draws(3));
}

TEST(Pcn, AcceptsEveryMoveAboutAnExactLaplaceFit) {
  EXPECT_NEAR(
      chain_diagnostic(result_from(correlated_gaussian().toml, {.method = "pcn"}), "acceptance"), 1,
      0.02);
}

TEST(Pcn, AcceptsEveryMoveAboutThePriorWhenTheDataSayNothing) {
  const Result result = result_from(R"toml(
    likelihood.log_density = "0 * sum(x)"
    prior.x = "multi_normal([1, 2], [[1, 0.9], [0.9, 4]])"
    run.pcn.reference = "prior"
  )toml",
                                    {.method = "pcn"});
  EXPECT_NEAR(chain_diagnostic(result, "acceptance"), 1, 1e-9);
}

TEST(Pcn, KeepsItsStepAsAFieldIsRefined) {
  for (const char* reference : {"prior", "laplace"}) {
    const auto run_on_mesh = [&](size_t cells) {  // a Brownian path, seen through two functionals
      return result_from(fmt::format(R"toml(
        data.y = [0.5, 1.2]
        model.path = "cumsum(x) / sqrt({0})"
        likelihood.y = "normal([mean(path), exp(path[{0}])], 0.3)"
        prior.x = {{ dist = "normal(0, 1)", size = {0} }}
        run.pcn.reference = "{1}"
      )toml",
                                     cells, reference),
                         {.method = "pcn", .ess = 200});
    };
    const Result coarse = run_on_mesh(8);
    const Result fine = run_on_mesh(96);
    EXPECT_GT(chain_diagnostic(fine, "step_size"), 0.75 * chain_diagnostic(coarse, "step_size"))
        << reference;
    EXPECT_GT(chain_diagnostic(fine, "acceptance"), 0.75 * chain_diagnostic(coarse, "acceptance"))
        << reference;
  }
}

TEST(Pcn, IsFlaggedWhereItCannotCrossBetweenModes) {
  const std::string toml = R"toml(
    data.y = 4
    likelihood.y = "normal(x^2, 0.001)"
    prior.x = "normal(0.3, 1)"
    run.pcn.reference = "prior"
  )toml";
  const Result result = result_from(toml, {.method = "pcn"});
  EXPECT_TRUE(has_warning_code(result, "chains-not-converged"));
  EXPECT_LT(result.evaluations.model, 5'000'000);  // it gives up long before the limit
}

TEST(ChainVerdict, FlagsAHeavyModeThatHasNoDraws) {
  const std::vector<Component> modes{{0.8, {0}, Covariance::identity(1)},
                                     {0.2, {50}, Covariance::identity(1)}};
  mcmc::ChainDraws draws{.points = Random(1).normals(1, 500)};
  EXPECT_TRUE(mcmc::neglected_mode_warning(modes, draws).has_value());
  for (size_t i = 0; i < 500; i += 5) draws.points(0, i) += 50;
  EXPECT_FALSE(mcmc::neglected_mode_warning(modes, draws).has_value());
}

}  // namespace
}  // namespace retrodict::impl
