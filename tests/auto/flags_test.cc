// Each way in which `auto` says that it may be wrong, or has not finished.

#include <gmock/gmock.h>

#include <cmath>

#include "auto/planned.h"
#include "report/report.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

/// Tempering would settle the doubts that these tests raise.
Policy without_tempering() {
  Policy policy = unreduced();
  policy.most_tempered_dimension = 0;
  return policy;
}

TEST(Flags, TargetsBeyondTheBudgetAreOutOfReach) {
  const Result result = result_from(skewed_rate().toml, {.tolerance = 1e-6});
  EXPECT_TRUE(has_warning_code(result, "out-of-reach"));
  EXPECT_LT(result.evaluations.model, 1'000'000);
  const Estimate& found = result.candidates[0].log_evidence;
  EXPECT_NEAR(found.value, skewed_rate().log_evidence, 4 * found.error);
}

TEST(Flags, PeaksTooCloseToScanAreTooManyModes) {
  const Result result = result_from(R"toml(
    data = { t = [1, 2.37, 4.11, 7.9, 9.3], y = [0.2, -0.7, 0.9, 0.1, -0.4] }
    likelihood.y = "normal(sin(w * t), 0.1)"
    prior.w = "uniform(0, 1e6)"
  )toml",
                                    {.max_evaluations = 60'000});
  EXPECT_TRUE(has_warning_code(result, "too-many-modes"));
  EXPECT_GT(result.candidates[0].unsearched, 0.5);
}

TEST(Flags, ASearchThatTheBudgetCutsShortIsDoubted) {
  const std::string toml = R"toml(
    data = { t = [1, 2.37, 4.11, 7.9, 9.3], y = [0.2, -0.7, 0.9, 0.1, -0.4] }
    likelihood.y = "normal(a * sin(w * t), 0.1)"
    prior.a = "normal(0, 1)"
  )toml";
  const Result sampled = result_from(toml + "prior.w = 'uniform(0, 300)'", {.max_evaluations = 60});
  EXPECT_TRUE(has_warning_code(sampled, "too-many-modes"));
  EXPECT_GT(sampled.candidates[0].unsearched, 0.1);
  const Result tuned = result_from(toml + "prior.w.tune = [0.1, 300]", {.max_evaluations = 300});
  EXPECT_FALSE(tuned.reliable());
  EXPECT_TRUE(std::isnan(tuned.candidates[0].log_evidence.value));
}

TEST(Flags, ScansCannotVouchForEveryCombinationOfSigns) {
  const std::string toml = R"toml(
    data.y = [4, 4, 4, 4, 4, 4, 4, 4]
    likelihood.y = "normal(x^2, 0.2)"
    prior.x = { dist = "normal(0.4, 1.5)", size = 8 }
  )toml";
  EXPECT_TRUE(has_warning(planned(toml, without_tempering(), 100'000)[0], "too-many-modes"));
}

TEST(Flags, ADoubtedCandidateCoversNoOther) {
  Policy policy = without_tempering();
  policy.most_modes = 1;
  const std::string toml = R"toml(
    data.y = 4
    likelihood.y = "normal(x^2, 0.2)"
    prior = { x = "normal(0, s)", s = { each = [2.9, 3] } }
  )toml";
  for (const Inference& inference : planned(toml, policy))
    EXPECT_TRUE(has_warning(inference, "too-many-modes"));
}

TEST(Flags, AModeThatTheDrawsDoNotBearOutIsNotWeighed) {
  // The second mode ends at a cliff, of which its curvature shows nothing.
  const std::string toml = R"toml(
    model.u = "sum(x^2)"
    likelihood.log_density = "log(exp(-sum((x + 5)^2)) + exp(-u - (10 * u)^8))"
    prior.x = { dist = "normal(0, 10)", size = 5 }
    start.x = [0, 0, 0, 0, 0]
  )toml";
  EXPECT_TRUE(has_warning(planned(toml, without_tempering())[0], "mode-not-weighed"));
}

TEST(Flags, FailuresCountOnlyNearThePosterior) {
  const std::string toml = "likelihood.y = 'normal(sqrt(x), 0.3)'\nprior.x = 'normal(0, 10)'\n";
  EXPECT_TRUE(has_warning_code(result_from(toml + "data.y = 0"), "failures-near-posterior"));
  const Result away = result_from(toml + "data.y = 3");
  EXPECT_TRUE(away.reliable());
  EXPECT_TRUE(has_warning_code(away, "model-failures"));
}

// x = 1 / (1 − k t) blows up before t = 1 if k > 1, and the posterior of k is a sliver beside that.
TEST(Flags, ABlowUpCountsOnlyIfTheLikelihoodHasNotDiedAwayBeforeIt) {
  const auto result_seeing = [](const std::string& state) {
    return result_from("likelihood.y = 'normal(" + state + R"toml(, 2)'
      data = { t = [1], y = [50] }
      prior = { a = "normal(0, 1)", b = "normal(0, 1)" }
      [ode]
      time = "t"
      start = 0
      states.x = { initial = 1, rate = "(a + b^2) * x^2" }
      states.other = { initial = 50, rate = 0 })toml",
                       {.method = "smc", .tolerance = 0.1, .ess = 200});
  };
  const Result seen = result_seeing("x");
  EXPECT_FALSE(has_warning_code(seen, "failures-near-posterior"));
  EXPECT_TRUE(has_warning_code(seen, "model-failures"));
  EXPECT_TRUE(has_warning_code(result_seeing("other"), "failures-near-posterior"));
}

TEST(Unfinished, GivesNoEvidenceThatItCannotVouchFor) {
  const std::string toml = R"toml(
    data = { t = [1, 2, 3, 4, 6, 8], y = [6.1, 3.6, 2.3, 1.3, 0.52, 0.17] }
    likelihood.y = "normal(a * exp(-k * t), 0.05)"
    prior.a = "lognormal(2, 1)"
    candidates.near.k = "lognormal(-0.7, 0.5)"
    candidates.far.k = "lognormal(1.5, 0.5)"
  )toml";
  const Result full = result_from(toml);
  size_t approximate = 0;
  for (const size_t budget : {200, 300, 500, 1000}) {
    SCOPED_TRACE(budget);
    const Result result = result_from(toml, {.max_evaluations = budget, .thrifty = true});
    EXPECT_FALSE(result.reliable());
    EXPECT_THAT(result_text(result, false), testing::Not(testing::HasSubstr("decisive")));
    EXPECT_EQ(result.favoured, full.selected);
    for (size_t k = 0; k < 2; ++k) {
      const CandidateResult &found = result.candidates[k], &truth = full.candidates[k];
      EXPECT_NEAR(std::log(found.posterior[0].sd / truth.posterior[0].sd), 0, 0.5);
      if (std::isnan(found.log_evidence.value)) {
        ++approximate;
        EXPECT_NEAR(found.approximate_log_evidence, truth.log_evidence.value, 1);
        EXPECT_FALSE(result.selected);
        EXPECT_TRUE(std::isnan(result.candidates[1 - k].posterior_belief.value));
      } else {
        EXPECT_NEAR(found.log_evidence.value, truth.log_evidence.value,
                    4 * std::hypot(found.log_evidence.error, truth.log_evidence.error));
      }
    }
  }
  EXPECT_GT(approximate, 0);
}

TEST(Unfinished, AStoppedOptimiserGivesItsBestPointSoFar) {
  const Result result = result_from(kRidgeProblem, {.method = "mle", .max_evaluations = 30});
  ASSERT_FALSE(result.candidates[0].optima.empty());
  EXPECT_TRUE(std::isfinite(result.candidates[0].optima[0].log_likelihood));
  ASSERT_TRUE(has_warning_code(result, "budget-spent"));
  for (const Warning& warning : result.warnings)
    EXPECT_THAT(warning.message, testing::Not(testing::HasSubstr("--ess")));
}

}  // namespace
}  // namespace retrodict::impl
