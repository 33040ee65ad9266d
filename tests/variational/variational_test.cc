#include "methods/variational/variational.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "support/approximations.h"

namespace retrodict::impl {
namespace {

TEST(Laplace, IsExactForALinearProblem) {
  const LinearOracle oracle;
  const Approximation answer = MethodRun(oracle.problem).fit(fit_laplace);
  EXPECT_LT(oracle.error(*answer.notes.fit), 1e-4);
  const Moments moments = parameter_moments(answer);
  EXPECT_LT(oracle.error(moments.mean, moments.covariance), 1e-4);
}

TEST(GaussianFlow, EveryMetricDescendsToTheLinearPosterior) {
  const LinearOracle oracle;
  for (const std::string metric : {"fisher-rao", "wasserstein", "euclidean"}) {
    const Inference notes =
        MethodRun(oracle.problem, "metric = '" + metric + "'").fit(fit_vi).notes;
    EXPECT_LT(oracle.error(*notes.fit), 1e-4) << metric;
    const Vector& objective = notes.traces.front().values;
    EXPECT_TRUE(std::ranges::is_sorted(objective, std::greater<>())) << metric;
    EXPECT_NEAR(objective.back(), -oracle.log_evidence, 1e-7) << metric;
  }
}

TEST(GaussianFlow, FisherRaoHalvesTheErrorInThePrecisionWhateverTheConditioning) {
  const Fit fit = *MethodRun(R"toml(
    data.y = [0, 0]
    likelihood.y = "normal([a, b], [0.001, 1])"
    prior = { a = "normal(0, 1)", b = "normal(0, 1)" }
  )toml",
                             "iterations = 2")
                       .fit(fit_vi)
                       .notes.fit;
  const Fit start = *MethodRun(R"toml(
    data.y = [0, 0]
    likelihood.y = "normal([a, b], [0.001, 1])"
    prior = { a = "normal(0, 1)", b = "normal(0, 1)" }
  )toml",
                               "iterations = 1")
                         .fit(fit_vi)
                         .notes.fit;
  const Vector precisions{1e6 + 1, 2};
  for (size_t i = 0; i < 2; ++i) {
    const double halfway = 0.5 * (precisions[i] + 1 / start.covariances[0](i, i));
    EXPECT_NEAR(fit.covariances[0](i, i) * halfway, 1, 1e-8);
  }
}

// For a gamma(s, r) posterior, the best Gaussian for its log has variance 1/s and mean
// log(s/r) − 1/(2s). The Laplace fit lacks that last term.
TEST(GaussianFlow, FindsTheBestGaussianForASkewedPosterior) {
  const std::string problem = "data.y = 3\nlikelihood.y = 'poisson(m)'\nprior.m = 'gamma(2, 1)'";
  const Fit by_gradients = *MethodRun(problem, "points = 4000").fit(fit_vi).notes.fit;
  const Fit by_values = *MethodRun(problem, "components = 1").fit(fit_gmvi).notes.fit;
  for (const Fit& fit : {by_gradients, by_values}) {
    EXPECT_NEAR(fit.means[0][0], std::log(2.5) - 0.1, 0.02);
    EXPECT_NEAR(fit.covariances[0](0, 0), 0.2, 0.02);
  }
}

TEST(MixtureFlow, BothFormsAreExactForALinearProblem) {
  const LinearOracle oracle;
  for (const std::string form : {"least-squares", "black-box"}) {
    const MethodRun run(oracle.problem, "components = 1\nform = '" + form + "'");
    EXPECT_LT(oracle.error(*run.fit(fit_gmvi).notes.fit), 1e-5) << form;
  }
}

TEST(MixtureFlow, WeighsTwoModesWithin2000Evaluations) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const MethodRun run(kTwoModeProblem, "", seed);
    EXPECT_NEAR(upper_share(run.fit(fit_gmvi).points), kTwoModeUpperMass, 0.02) << seed;
    EXPECT_LE(run.budget->spent(), 2000) << seed;
  }
}

TEST(MixtureFlow, WeighsTwoModesFromValuesAlone) {
  const MethodRun run(kTwoModeProblem, "form = 'black-box'");
  EXPECT_NEAR(upper_share(run.fit(fit_gmvi).points), kTwoModeUpperMass, 0.01);
}

TEST(Stein, BothKernelsReachTheLinearPosterior) {
  const LinearOracle oracle;
  for (const auto& [kernel, allowed] : {std::pair{"affine", 0.03}, std::pair{"plain", 0.25}}) {
    const Approximation answer =
        MethodRun(oracle.problem, std::string("start = 'prior'\nkernel = '") + kernel + "'")
            .fit(fit_svgd);
    const Moments moments = parameter_moments(answer);
    EXPECT_LT(oracle.error(moments.mean, moments.covariance), allowed) << kernel;
    const Vector& discrepancy = answer.notes.traces.front().values;
    EXPECT_LT(discrepancy.back(), 0.01 * discrepancy.front()) << kernel;
  }
}

TEST(FlowMethod, FollowsACurvedRidge) {
  const Inference result = MethodRun(kRidgeProblem).audit(fit_normalising_flow);
  EXPECT_FALSE(result.flagged());
  EXPECT_LT(result.audit->distance, 0.06);
  EXPECT_NEAR(result.log_evidence->value, kRidgeLogEvidence, 4 * result.log_evidence->error);
}

TEST(FlowMethod, WeighsTwoModes) {
  EXPECT_NEAR(upper_share(MethodRun(kTwoModeProblem).fit(fit_normalising_flow).points),
              kTwoModeUpperMass, 0.03);
}

}  // namespace
}  // namespace retrodict::impl
