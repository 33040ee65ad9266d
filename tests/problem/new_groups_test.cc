#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

constexpr size_t kDraws = 4000;
const double kError = 4.5 / std::sqrt(kDraws);  // of a mean, in sds

const std::string kSites = R"toml(
  data = { site = ["a", "b", "c"], x = [1, 2, 3], y = [0, 0, 0] }
  likelihood.y = "normal(m, 1)"
  prior.mu = "normal(0, 1)"
  prior.tau = "half_normal(1)"
)toml";
const std::string kCentred = "prior.u = { dist = 'normal(mu, tau)', by = 'site' }\n";
const std::string kRows = "predict = { site = ['b', 'p', 'p', 'q'], x = [1, 1, 2, 1] }\n";

/// The centre of the observation at each new row, with the parameters held.
Matrix centres(const std::string& toml, const Vector& parameters) {
  const Problem problem = problem_from(toml);
  Random random(1);
  return problem.candidates[0]
      ->predict(Matrix::repeat(parameters, kDraws), problem.prediction_inputs, random)
      .observed[0]
      .centre;
}

/// For m = effect × x at `kRows`, where b's effect is 20 and a new one's is normal(5, 2).
void expect_fresh_effects(const Matrix& values, double tolerance = 1e-12) {
  const Moments moments = weighted_moments(values, {});
  EXPECT_NEAR(moments.mean[0], 20, 20 * tolerance);
  EXPECT_NEAR(moments.covariance(0, 0), 0, tolerance);
  for (const size_t row : {1, 3}) {
    EXPECT_NEAR(moments.mean[row], 5, 2 * kError);
    EXPECT_NEAR(std::sqrt(moments.covariance(row, row)), 2, 2 * kError);
  }
  EXPECT_NEAR(moments.covariance(1, 3), 0, 4 * kError);
  EXPECT_LT(norm(values.row_block(2, 1).values() - 2.0 * values.row_block(1, 1).values()),
            kDraws * tolerance);
}

TEST(NewGroups, AreDrawnOnceForAllTheirRows) {
  expect_fresh_effects(
      centres(kSites + kCentred + kRows + "model.m = 'u[site] * x'", {5, 2, 10, 20, 30}));
}

TEST(NewGroups, NeedNotBeCentred) {
  for (const std::string formula :
       {"(mu + tau * z[site]) * x", "(mu + tau * z)[site] * x",
        "(mu + tau * (z - mean(z)))[site] * x + 0 * z[site]",
        "transpose([mu + tau * z, z])[site, 1] * x", "[z, mu + tau * z][2, site] * x"}) {
    SCOPED_TRACE(formula);
    expect_fresh_effects(centres(kSites + kRows + "model.m = '" + formula +
                                     "'\nprior.z = { dist = 'normal(0, 1)', by = 'site' }",
                                 {5, 2, -7.5, 7.5, 0}));
  }
}

TEST(NewGroups, KeepOneValueInAndOutOfAnOde) {
  const std::string ode = R"toml(
    model.m = "2 * s - u[site] * x"
    ode = { time = "x", start = 0, by = "site", states.s = { initial = "0", rate = "u[site]" } }
  )toml";
  expect_fresh_effects(centres(kSites + kCentred + kRows + ode, {5, 2, 10, 20, 30}), 1e-6);
}

TEST(NewGroups, TakeTheCorrelationOfTheirRow) {
  const Matrix values = centres(kSites + R"toml(
    prior.u = { dist = "multi_normal([mu, 0], [[4, 1.6], [1.6, 1]])", by = "site" }
    model.m = "u[site, 1] * (x == 1) + u[site, 2] * (x == 2)"
    predict = { site = ["p"], x = [1, 2] }
  )toml",
                                {5, 2, 0, 0, 0, 0, 0, 0});
  const Moments moments = weighted_moments(values, {});
  EXPECT_NEAR(moments.mean[0], 5, 2 * kError);
  EXPECT_NEAR(moments.covariance(0, 1), 1.6, 2.6 * kError);
}

TEST(NewGroups, KeepToAConstraint) {
  const Matrix values = centres(kSites + R"toml(
    prior.w = { dist = "dirichlet([1, 3])", by = "site" }
    model.m = "w[site, 1] * (x == 1) + w[site, 2] * (x == 2)"
    predict = { site = ["p"], x = [1, 2] }
  )toml",
                                {5, 2, 0.5, 0.5, 0.5});
  EXPECT_NEAR(sum(values.row(0)) / kDraws, 0.25, 0.2 * kError);
  EXPECT_NEAR(sum(values.values()), kDraws, 1e-6);
}

const std::string kNested = R"toml(
  data = { site = ["a", "b", "c"], y = [0, 0, 0] }
  tables.sites = { site = ["a", "b", "c"], region = ["r", "r", "s"], height = [1, 2, 3] }
  likelihood.y = "normal(u[site], 1)"
  prior.v = { dist = "normal(0, 3)", by = "sites.region" }
  prior.u = { dist = "normal(v[sites.region] + sites.height, 4)", by = "sites.site" }
  predict.site = ["p", "q", "t"]
  predict."sites.region" = ["s", "new", "new"]
)toml";

TEST(NewGroups, TakeTheirCovariatesAndParentsFromTheNewRows) {
  const Moments moments = weighted_moments(
      centres(kNested + "predict.'sites.height' = [10, 20, 30]", {50, 100, 0, 0, 0}), {});
  EXPECT_NEAR(moments.mean[0], 110, 4 * kError);
  EXPECT_NEAR(moments.mean[2], 30, 5 * kError);
  EXPECT_NEAR(moments.covariance(1, 2), 9, 27 * kError);
  EXPECT_NEAR(std::sqrt(moments.covariance(1, 1)), 5, 5 * kError);
  EXPECT_THAT(refusal_of(kNested), HasSubstr("needs a value of \"sites.height\""));
}

TEST(NewGroups, AreNotedOnlyWhereThereAreSome) {
  const auto notes = [](const std::string& rows) {
    return std::ranges::count(
        problem_from(kSites + kCentred + rows + "model.m = 'u[site] * x'").warnings, "new-groups",
        &Warning::code);
  };
  EXPECT_EQ(notes(kRows), 1);
  EXPECT_EQ(notes("predict = { site = ['b', 'a'], x = 1 }\n"), 0);
}

TEST(NewGroups, AreRefusedWhereTheyHaveNoLaw) {
  const std::string three = "predict = { site = ['p', 'q', 'r'], x = 1 }\n";
  EXPECT_THAT(refusal_of(kSites + kRows + "model.m = 'u[site]'\n" +
                         "prior.u = { dist = 'flat()', by = 'site' }"),
              HasSubstr("its prior is improper"));
  EXPECT_THAT(refusal_of(kSites + kCentred + kRows + "model.m = 'u[site]'\npenalty.p = 'sum(u^2)'"),
              HasSubstr("it has a penalty"));
  for (const std::string formula : {"cumsum(u)[site]", "(u + [1, 2, 3])[site]"}) {
    const std::string toml = kSites + kCentred + "model.m = '" + formula + "'\n";
    EXPECT_EQ(refusal_of(toml), "");
    EXPECT_NE(refusal_of(toml + three), "") << formula;
  }
}

// With a known spread, y at a new site is normal(mean of mu, √(var of mu + τ² + 1)).
TEST(NewGroups, HaveTheClosedFormsPredictiveSpread) {
  const Result result = result_from(R"toml(
    data = { site = [7, 8, 9], y = [1, 2, 6] }
    likelihood.y = "normal(u[site], 1)"
    prior.mu = "normal(0, 1)"
    prior.u = { dist = "normal(mu, 2)", by = "site" }
    predict.site = [1]
  )toml");
  const double variance = 1 / (1 + 3 / 5.0), sd = std::sqrt(variance + 5);
  EXPECT_NEAR(result.predictions[0].mean, variance * 9 / 5, sd * kError);
  EXPECT_NEAR(result.predictions[0].sd, sd, sd * kError);
}

}  // namespace
}  // namespace retrodict::impl
