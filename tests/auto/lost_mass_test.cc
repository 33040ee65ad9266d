// Posteriors whose mass a plain multi-start search loses, against quadrature.

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "core/vector_math.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

/// Of a problem with one parameter, by the midpoint rule over its target's coordinate.
double log_evidence_by_quadrature(const std::string& toml, double from, double to, size_t count) {
  const double step = (to - from) / count;
  Matrix points(1, count);
  for (size_t i = 0; i < count; ++i) points(0, i) = from + (i + 0.5) * step;
  const Evaluation values = target_from(toml)->evaluate(points);
  return log_sum_exp(values.log_likelihood + values.log_prior) + std::log(step);
}

void expect_found(const std::string& toml, double log_evidence) {
  for (const std::uint64_t seed : {1, 2, 3, 4}) {
    const Result result = result_from(toml, {.seed = seed, .thrifty = seed % 2 == 0});
    EXPECT_TRUE(result.reliable()) << seed;
    const Estimate& found = result.candidates[0].log_evidence;
    EXPECT_NEAR(found.value, log_evidence, 4 * found.error) << seed;
  }
}

TEST(LostMass, OneOfManyNarrowPeaks) {
  const std::string toml = R"toml(
    data.t = [0.3, 7.1, 19.4, 33.3, 41.8, 58.2, 66.6, 79.1, 90.7, 99.5]
    model.y0 = "sin(4.321 * t)"
    likelihood.log_density = "-sum((sin(w * t) - y0)^2) / (2 * 0.3^2)"
    prior.w = "uniform(0, 20)"
  )toml";
  expect_found(toml, log_evidence_by_quadrature(toml, -12, 12, 400'000));
}

TEST(LostMass, AModeAtTheDataFarOutInThePrior) {
  for (const auto& [data, noise] :
       {std::pair{"[9.3, 9.4, 9.2, 9.3]", "student_t(3, m, 0.1)"},
        {"[-14.01, -14, -14.02, -14, -14, -14.01, -14, -13.99, -14, -14]", "cauchy(m, 0.01)"}}) {
    const std::string toml = std::string("data.y = ") + data + "\nlikelihood.y = '" + noise +
                             "'\nprior.m = 'normal(0, 1)'";
    expect_found(toml, log_evidence_by_quadrature(toml, -20, 20, 100'000));
  }
}

TEST(LostMass, AWindowThatTheStartPointsInto) {
  const std::string toml = R"toml(
    likelihood.log_density = "ifelse(abs(x - 1.7) < 1e-5, 14, 0)"
    prior.x = "normal(0, 1)"
    start.x = 1.7
  )toml";
  const double window = 2e-5 * std::exp(-1.7 * 1.7 / 2) / std::sqrt(2 * std::numbers::pi);
  expect_found(toml, std::log1p(window * std::expm1(14)));
}

TEST(LostMass, TheArmsOfAProductsRidge) {
  // Given a, the evidence is normal(2 | 0, 9 a² + 0.05²).
  const std::string marginal = R"toml(
    data.y = 2
    likelihood.y = "normal(0, sqrt(9 * a^2 + 0.05^2))"
    prior.a = "cauchy(0, 2)"
  )toml";
  expect_found(R"toml(
    data.y = 2
    likelihood.y = "normal(a * b, 0.05)"
    prior = { a = "cauchy(0, 2)", b = "normal(0, 3, lower=-100)" }
  )toml",
               log_evidence_by_quadrature(marginal, -2000, 2000, 400'000));
}

}  // namespace
}  // namespace retrodict::impl
