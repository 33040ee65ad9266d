// Posteriors whose mass lies at the edges of what a double holds.

#include <gmock/gmock.h>

#include <cmath>

#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string flat_mean_and_sd(const std::string& data) {
  return "data.x = " + data +
         "\nlikelihood.x = 'normal(m, s)'\nprior = { m = 'flat()', s = 'flat(lower=0)' }";
}

TEST(ImproperPosterior, IsFlaggedWithItsParameters) {
  for (const auto& [toml, names] : std::vector<std::pair<std::string, std::string>>{
           {"data.y = 3\nlikelihood.y = 'normal(a, 1)'\n"
            "prior = { a = 'normal(0, t)', t = 'flat(lower=0)' }",
            "'t'"},
           {"data = { x = [1, 2, 3], y = [8, 10, 10] }\nprior.k = 'flat()'\n"
            "likelihood.y = 'normal(10 * (1 - exp(-exp(k) * x)), 0.3)'",
            "'k'"},
           {"data = { x = [-2, -1, 1, 2], y = [0, 0, 1, 1] }\nprior.b = 'flat()'\n"
            "likelihood.y = 'bernoulli(inv_logit(b * x))'",
            "'b'"},
           {"data.x = [9, 10]\nlikelihood.x = 'normal(a + b, 1)'\n"
            "prior = { a = 'flat()', b = 'flat()' }",
            "'a', 'b'"},
           {flat_mean_and_sd("[9, 10]"), "'s'"}}) {
    SCOPED_TRACE(toml);
    const Result result = result_from(toml, {.max_evaluations = 200'000});
    ASSERT_FALSE(result.reliable());
    EXPECT_EQ(result.warnings[0].code, "improper-posterior");
    EXPECT_THAT(result.warnings[0].message, HasSubstr(names));
    for (const Warning& warning : result.warnings)
      EXPECT_THAT(warning.message, Not(HasSubstr("--method auto")));
  }
}

TEST(ImproperPosterior, AHeavyTailIsNotOne) {
  for (const std::string& toml :
       {flat_mean_and_sd("[9, 10, 12]"),
        std::string("data.x = 1\nlikelihood.x = 'cauchy(m, 1)'\nprior.m = 'flat()'")}) {
    for (const std::string method : {"auto", "nuts", "laplace"}) {
      const Result result = result_from(toml, {.method = method, .max_evaluations = 200'000});
      EXPECT_FALSE(has_warning_code(result, "improper-posterior")) << method << "\n" << toml;
    }
  }
}

TEST(ImproperPosterior, AGuardAgainstUnderflowIsNotOne) {
  EXPECT_TRUE(result_from(R"toml(
    data = { x = [-2, -1, 1, 2, 3, 0], y = [0, 1, 0, 1, 1, 0] }
    likelihood.y = "bernoulli(inv_logit(a + b * x))"
    prior = { a = "flat()", b = "flat()" }
  )toml")
                  .reliable());
}

TEST(BetaPrior, KeepsTheMassWhereItsValueRounds) {
  for (const double a : {0.1, 0.01, 0.001}) {
    const double exact =
        std::lgamma(a + 20) - std::lgamma(a) + std::lgamma(2 * a) - std::lgamma(2 * a + 20);
    for (const std::string count : {"0", "20"}) {
      const std::string toml = "data.k = " + count + "\nconstants.a = " + std::to_string(a) +
                               "\nlikelihood.k = 'binomial(20, p)'\nprior.p = 'beta(a, a)'";
      SCOPED_TRACE(toml);
      const Result result = result_from(toml, {.tolerance = 0.002});
      for (const Warning& warning : result.warnings) ADD_FAILURE() << warning.message;
      const Estimate& found = result.candidates[0].log_evidence;
      EXPECT_NEAR(found.value, exact, 4 * found.error);
    }
  }
}

TEST(BetaPrior, DrawsReachBeyondRoundingWhenTruncatedOrMixed) {
  // Far out, each has P(logit p > v) = share × exp(−v / 100).
  const double half = 0.5 * std::exp(std::lgamma(1.02) - 2 * std::lgamma(1.01));
  for (const auto& [prior, share] :
       {std::pair{"beta(0.01, 0.01)", half},
        {"beta(0.01, 0.01, lower=0.5)", 2 * half * std::pow(0.5, 0.01)},
        {"mixture(0.5, beta(0.01, 0.01), 0.5, uniform(0, 1))", half / 2}}) {
    const TargetPtr target = target_from(
        std::string("data.k = 1\nlikelihood.k = 'bernoulli(p)'\nprior.p = '") + prior + "'");
    EXPECT_NEAR(target->from_normal(Matrix(1, 1, 4.0))(0, 0),
                100 * std::log(2 * share / std::erfc(4 * M_SQRT1_2)), 1e-4)
        << prior;
  }
}

}  // namespace
}  // namespace retrodict::impl
