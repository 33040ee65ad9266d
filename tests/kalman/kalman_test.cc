#include "methods/kalman/kalman.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "methods/kalman/least_squares.h"
#include "support/approximations.h"

namespace retrodict::impl {
namespace {

const std::vector<Approximator> kKalmanMethods{fit_uki, fit_gmki, fit_eki, fit_es_mda, fit_aldi};

std::string refusal_by(Approximator method, const MethodRun& run) {
  try {
    run.fit(method);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Kalman, UnscentedSolvesALinearProblemWithin200Evaluations) {
  const LinearOracle oracle;
  const MethodRun run(oracle.problem);
  EXPECT_LT(oracle.error(*run.fit(fit_uki).notes.fit), 1e-6);
  EXPECT_LE(run.budget->spent(), 200);
}

// After n steps the precision is (1 − (1−h)ⁿ) of the posterior's and (1−h)ⁿ of the prior's.
TEST(Kalman, EveryStepOnALinearProblemFollowsTheRecursion) {
  const LinearOracle oracle;
  const double kept = std::pow(0.7, 3);
  const Matrix precision = (1 - kept) * oracle.precision + kept * oracle.prior_precision;
  const Vector pull = (1 - kept) * (oracle.precision * oracle.mean) +
                      kept * (oracle.prior_precision * oracle.prior_mean);
  for (const auto& [method, options] :
       std::vector<std::pair<Approximator, std::string>>{{fit_uki, ""},
                                                         {fit_gmki, "components = 1"},
                                                         {fit_eki, "members = 4"},
                                                         {fit_eki, "variant = 'transform'"}}) {
    const Fit fit =
        *MethodRun(oracle.problem, "iterations = 3\nstep = 0.3\n" + options).fit(method).notes.fit;
    EXPECT_LT(norm((precision * fit.covariances[0] - Matrix::identity(3)).values()), 1e-9);
    EXPECT_LT(norm(precision * fit.means[0] - pull), 1e-8) << options;
  }
}

TEST(Kalman, ManyResidualsAreRotatedOntoFewRowsWithTheSameProducts) {
  std::string data = "data.y = [0";
  for (int i = 1; i < 5000; ++i) data += ", " + std::to_string(i % 7);
  const MethodRun run(data + "]\nlikelihood.y = 'normal(a + b^2 * y, 2)'\n" +
                      "prior = { a = 'normal(0, 1)', b = 'normal(0, 1)' }");
  const LeastSquares problem(run.target, "es-mda", *run.budget);
  const Evaluation found = problem.evaluate(Random(1).normals(2, 6));
  const Matrix rows = problem.data_rows(found, Vector(6, 1.0 / 6), 1.0 / 6);
  EXPECT_EQ(rows.rows(), 6);
  EXPECT_EQ(problem.data_count(), 5000);
  const Matrix products = transpose(found.residuals) * found.residuals;
  EXPECT_LT(norm((transpose(rows) * rows - products).values()), 1e-12 * norm(products.values()));
}

TEST(Kalman, AMixtureReachesTheLinearPosteriorsMoments) {
  const LinearOracle oracle;
  EXPECT_LT(oracle.error(*MethodRun(oracle.problem).fit(fit_gmki).notes.fit),
            0.01);  // where it counts as settled
}

TEST(Kalman, AMixtureWeighsTwoModes) {
  EXPECT_NEAR(upper_share(MethodRun(kTwoModeProblem).fit(fit_gmki).points), kTwoModeUpperMass,
              0.04);
}

TEST(Kalman, TheSmootherReachesTheLinearPosteriorWithManyMembers) {
  const LinearOracle oracle;
  for (const std::string rounds : {"", "rounds = 1", "rounds = 4"}) {
    const Moments moments =
        parameter_moments(MethodRun(oracle.problem, "members = 20000\n" + rounds).fit(fit_es_mda));
    EXPECT_LT(oracle.error(moments.mean, moments.covariance), 5 * std::sqrt(2 / 20000.0)) << rounds;
  }
}

// Without its correction for the ensemble's size, the variances here would be 30% too small.
TEST(Kalman, AldiKeepsTheLinearPosteriorWithFewMembers) {
  const LinearOracle oracle;
  MethodRun run(oracle.problem, "members = 12\nstep = 0.03\niterations = 100000");
  run.context.ess = 3000;
  const Moments moments = parameter_moments(run.fit(fit_aldi));
  EXPECT_LT(oracle.error(moments.mean, moments.covariance), 5 * std::sqrt(2 / 3000.0));
}

// The posterior of the precision is gamma(2 + 11/2, 1 + S/2) with S = 12.39.
TEST(Kalman, AnUnknownNoiseScaleIsInferred) {
  const std::string problem = R"toml(
    data.y = [2.1, 3.4, 1.2, 4.0, 2.8, 0.9, 3.1, 2.2, 4.4, 1.7, 2.9, 2.3]
    likelihood.y = "normal(level, 1 / sqrt(precision))"
    prior = { level = "normal(0, 30)", precision = "gamma(2, 1)" }
  )toml";
  const double shape = 7.5;
  const double rate = 1 + 0.5 * 12.39;
  for (const Approximator method : {fit_uki, fit_gmki, fit_eki, fit_aldi}) {
    const Moments moments = parameter_moments(MethodRun(problem).fit(method));
    const double sd = std::sqrt(shape) / rate;
    EXPECT_NEAR(moments.mean[0], 31.0 / 12, 0.05);
    EXPECT_NEAR(moments.mean[1], shape / rate, 0.35 * sd);
    EXPECT_NEAR(std::sqrt(moments.covariance(1, 1)), sd, 0.25 * sd);
  }
}

TEST(Kalman, DataThatSayNothingGiveBackABoundedPrior) {
  for (const Approximator method : {fit_uki, fit_eki}) {
    const Moments moments = parameter_moments(MethodRun(R"toml(
      data.y = 0
      likelihood.y = "normal(0 * share, 1)"
      prior.share = "beta(2, 6)"
    )toml")
                                                  .fit(method));
    EXPECT_NEAR(moments.mean[0], 0.25, 0.002);
    EXPECT_NEAR(moments.covariance(0, 0), 12.0 / (64 * 9), 0.001);
  }
}

TEST(Kalman, MembersAtWhichTheModelFailsAreSurvived) {
  for (const Approximator method : kKalmanMethods) {
    const MethodRun run(R"toml(
      data.y = [2, 1]
      likelihood.y = "normal([a + 0 * sqrt(a - 0.2), b], 0.1)"
      prior = { a = "normal(0, 2)", b = "normal(0, 2)" }
    )toml");
    const Moments moments = parameter_moments(run.fit(method));
    EXPECT_GT(run.budget->evaluations().failed, 0);
    EXPECT_NEAR(moments.mean[0], 2 / 1.0025, 0.03);
    EXPECT_NEAR(std::sqrt(moments.covariance(0, 0)), 0.1, 0.02);
  }
}

TEST(Kalman, WhatTheyCannotServeIsRefusedWithAMethodThatCan) {
  const MethodRun counts("data.y = 3\nlikelihood.y = 'poisson(m)'\nprior.m = 'gamma(2, 1)'");
  const MethodRun improper("data.y = 3\nlikelihood.y = 'normal(m, 1)'\nprior.m = 'flat()'");
  for (const Approximator method : kKalmanMethods) {
    EXPECT_NE(refusal_by(method, counts).find("gmvi"), std::string::npos);
    EXPECT_NE(refusal_by(method, improper).find("laplace"), std::string::npos);
    EXPECT_NE(refusal_by(method, MethodRun(kTwoModeProblem, "audits = 1")).find("'audit'"),
              std::string::npos);
  }
}

}  // namespace
}  // namespace retrodict::impl
