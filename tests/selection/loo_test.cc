#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "report/report.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

/// For y ~ normal(0, covariance), by leaving out each row and column in turn.
Vector exact_loo_terms(const Vector& y, const std::function<double(size_t, size_t)>& covariance) {
  const auto log_density = [&](size_t without) {
    Indices kept;
    for (size_t i = 0; i < y.size(); ++i) {
      if (i != without) kept.push_back(i);
    }
    Matrix part(kept.size(), kept.size());
    for (size_t i = 0; i < kept.size(); ++i) {
      for (size_t j = 0; j < kept.size(); ++j) part(i, j) = covariance(kept[i], kept[j]);
    }
    const Matrix factor = *cholesky(part);
    const Vector white = solve_lower(factor, pick(y, kept));
    return -0.5 * (dot(white, white) + kept.size() * kLogTwoPi) - log_diagonal(factor);
  };
  Vector terms;
  for (size_t i = 0; i < y.size(); ++i) terms.push_back(log_density(y.size()) - log_density(i));
  return terms;
}

Loo expect_elpd(const std::string& toml, double exact, RunOptions options = {}) {
  options.loo = true;
  const Result result = result_from(toml, options);
  for (const Warning& warning : result.warnings) EXPECT_FALSE(warning.flags) << warning.message;
  const Loo loo = result.candidates[0].loo.value();
  EXPECT_NEAR(loo.elpd, exact, 4 * loo.mcse + 1e-7);
  EXPECT_LT(loo.mcse, 0.2);
  return loo;
}

/// The last point has nearly all of the leverage.
const Vector kLooX{-1, -0.7, -0.4, 0, 0.1, 0.5, 0.8, 1, 30},
    kLooY{-1, 0, -0.6, 0.3, 0, 0.2, 1, 0.7, 25};
const std::string kLooLine = R"toml(
  data.x = [-1, -0.7, -0.4, 0, 0.1, 0.3, 0.5, 0.8, 1, 30]
  data.y = [-1, 0, -0.6, 0.3, 0, nan, 0.2, 1, 0.7, 25]
  likelihood.y = "normal(b[1] + b[2] * x, 0.5)"
)toml";
const std::string kLooPrior = "prior.b = 'normal([0, 0], 3)'\n";

Vector line_terms(double variance) {
  return exact_loo_terms(kLooY, [&](size_t i, size_t j) {
    return variance * (1 + kLooX[i] * kLooX[j]) + (i == j ? 0.25 : 0);
  });
}

TEST(Loo, MatchesTheClosedFormAndRefitsOnlyTheInfluentialPoint) {
  const Vector terms = line_terms(9);
  const double se = norm(terms - Vector(9, sum(terms) / 9)) * std::sqrt(9.0 / 8);
  for (const char* method : {"auto", "nuts", "laplace", "smc", "grid"}) {
    SCOPED_TRACE(method);
    const Loo loo = expect_elpd(kLooLine + kLooPrior, sum(terms), {.method = method});
    EXPECT_EQ(loo.refits, 1);
    EXPECT_NEAR(loo.se, se, 4 * loo.mcse);
  }
}

TEST(Loo, ItsMonteCarloErrorIsHonest) {
  const Vector y{0.3, -1.2, 0.8, 0.1, 1.5, -0.4, 0.9, 0.2};
  const double exact = sum(exact_loo_terms(y, [](size_t i, size_t j) { return i == j ? 2 : 1; }));
  double squares = 0;
  for (size_t seed = 0; seed < 15; ++seed) {
    const Loo loo = expect_elpd(
        "data.y = [0.3, -1.2, 0.8, 0.1, 1.5, -0.4, 0.9, 0.2]\nlikelihood.y = 'normal(m, 1)'\n"
        "prior.m = 'normal(0, 1, lower=-50)'",
        exact, {.seed = seed});
    squares += std::pow((loo.elpd - exact) / loo.mcse, 2);
  }
  EXPECT_LT(squares, 44);  // χ² with 15 degrees of freedom passes it once in 10,000 times
}

TEST(Loo, NeedsNoProperPrior) {
  expect_elpd(R"toml(
    data = { x = [1, 1, 1, 1, 1, 6], y = [0.2, -0.4, 0.1, 0.9, 0.3, 2] }
    likelihood.y = "normal(b * x, 1)"
    prior.b = "flat()")toml",
              sum(exact_loo_terms({0.2, -0.4, 0.1, 0.9, 0.3, 2}, [](size_t i, size_t j) {
                return 1e6 * (i == 5 ? 6 : 1) * (j == 5 ? 6 : 1) + (i == j ? 1 : 0);
              })));
}

TEST(Loo, APenaltyStaysInEveryRefit) {
  // exp(−b² / 2) narrows normal(0, 3) to a variance of 0.9.
  expect_elpd(kLooLine + kLooPrior + "penalty.ridge = 'b^2 / 2'", sum(line_terms(0.9)));
}

TEST(Loo, AJointNormalIsConditionedOnTheOtherObservations) {
  const Vector x{0, 1, 2, 4, 5};
  const auto covariance = [&](size_t i, size_t j) {
    return std::exp(-std::pow(x[i] - x[j], 2) / 8) + (i == j ? 0.1 : 0);
  };
  const std::string toml = R"toml(
    data = { x = [0, 1, 2, 3, 4, 5], y = [0.1, 0.9, 0.7, nan, -0.8, -0.5] }
    likelihood.y = "multi_normal(m, rbf(x, 1, 2) + diag(0.1 + 0 * x))"
  )toml";
  const Vector y{0.1, 0.9, 0.7, -0.8, -0.5};
  EXPECT_EQ(expect_elpd(toml + "prior.m = 0", sum(exact_loo_terms(y, covariance))).mcse, 0);
  expect_elpd(toml + "prior.m = 'normal(0, 2)'",
              sum(exact_loo_terms(y, [&](size_t i, size_t j) { return 4 + covariance(i, j); })));
}

TEST(Loo, RefitsADatumThatBoundsAParameter) {
  // With n data up to m, the evidence under a log-uniform prior is proportional to m⁻ⁿ / n.
  const auto log_evidence = [](double n, double m) { return -n * std::log(m) - std::log(n); };
  const double exact = 6 * log_evidence(6, 9) - 5 * log_evidence(5, 9) - log_evidence(5, 6);
  const Loo loo = expect_elpd(
      "data.y = [1, 4, 9, 2, 6, 3]\nlikelihood.y = 'uniform(0, a)'\nprior.a = 'log_uniform(1, "
      "1e4)'",
      exact);
  EXPECT_EQ(loo.refits, 1);
}

TEST(Loo, ARefitBeyondTheBudgetFlagsTheScore) {
  const std::string toml = kLooLine + "prior.b = 'logistic([0, 0], 3)'\n";
  const size_t runs = result_from(toml).evaluations.model;
  const Result result = result_from(toml + "run.loo = true", {.max_evaluations = runs + 1500});
  EXPECT_TRUE(has_warning_code(result, "loo-unfinished"));
  EXPECT_FALSE(result.reliable());
  EXPECT_LE(result.evaluations.model, runs + 1500);
  EXPECT_TRUE(std::isnan(result.candidates[0].loo->mcse));
  EXPECT_FALSE(std::isnan(result.candidates[0].log_evidence.value));
}

TEST(Loo, SaysWhenAWidePriorSetsItAgainstTheEvidence) {
  const auto scored = [](const std::string& widths) {
    return result_from(kLooLine + "prior.b = 'normal([0, 0], sd)'\nprior.sd.each = " + widths,
                       {.loo = true});
  };
  const Result wide = scored("[1, 1000]");
  for (const std::string& text : {result_text(wide, false), report_html(wide, {{{}, {}}})}) {
    EXPECT_THAT(text, testing::HasSubstr("The two measures disagree"));
    EXPECT_THAT(text, testing::ContainsRegex("very\\s+wide"));
  }
  EXPECT_THAT(result_text(scored("[1, 0.01]"), false), testing::HasSubstr("agrees with"));
  EXPECT_THAT(summary_json(wide), testing::HasSubstr("\"elpd\""));
}

TEST(Loo, LeavesOutAGroupAtATime) {
  const Vector y{0.3, 0.9, -1.2, -0.7, 1.5, 2.1};
  const auto log_density = [&](const Indices& rows) {
    Matrix part(rows.size(), rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t j = 0; j < rows.size(); ++j)
        part(i, j) = 4 + (rows[i] / 2 == rows[j] / 2 ? 1 : 0) + (i == j ? 0.25 : 0);
    }
    const Matrix factor = *cholesky(part);
    const Vector white = solve_lower(factor, pick(y, rows));
    return -0.5 * (dot(white, white) + rows.size() * kLogTwoPi) - log_diagonal(factor);
  };
  const std::string toml = R"toml(
    data = { y = [0.3, 0.9, -1.2, -0.7, 1.5, 2.1], site = ["a", "a", "b", "b", "c", "c"] }
    likelihood.y = "normal(u[site], 0.5)"
    prior = { m = "normal(0, 2)", u = { dist = "normal(m, 1)", by = "site" } }
  )toml";
  const double exact = 3 * log_density({0, 1, 2, 3, 4, 5}) - log_density({2, 3, 4, 5}) -
                       log_density({0, 1, 4, 5}) - log_density({0, 1, 2, 3});
  EXPECT_EQ(expect_elpd(toml, exact, {.loo_by = "site"}).pointwise.size(), 3);
  EXPECT_THAT([&] { result_from(toml, {.loo_by = "sight"}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("needs a column 'sight'")));
}

TEST(Loo, WhatItCannotScoreIsNamed) {
  EXPECT_THROW(result_from(kLooLine + kLooPrior, {.method = "map", .loo = true}), InputError);
  EXPECT_THROW(result_from(kLooLine + kLooPrior + "likelihood.log_density = 0", {.loo = true}),
               InputError);
  const auto leaks = [](const std::string& model) {
    return has_warning_code(
        result_from("data = { y = [1, 2, 2, 3], d = [1, 2, 1, 2] }\nprior.a = 1\n" + model,
                    {.loo = true}),
        "loo-observed-input");
  };
  EXPECT_TRUE(leaks("model.later = 'y[2:4]'\nlikelihood.later = 'normal(a * y[1:3], 1)'"));
  EXPECT_FALSE(leaks("model.each = 'y / d'\nlikelihood.each = 'normal(a * d, 1)'"));
}

}  // namespace
}  // namespace retrodict::impl
