// Distributions as likelihoods: counts, censoring, derivatives and replicates.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

/// The law may use the parameters a, b and c.
std::string observing(const std::string& data, const std::string& law) {
  return "data.y = " + data + "\nlikelihood.y = '" + law +
         "'\nprior = { a = 'flat()', b = 'flat()', c = 'flat()' }";
}

std::string counts_below(int end) {
  std::string list = "[0";
  for (int k = 1; k < end; ++k) list += ", " + std::to_string(k);
  return list + "]";
}

Observed observed_at(const std::string& toml, const Vector& point, size_t count) {
  Random random(1);
  return problem_from(toml).candidates[0]->observe(Matrix::repeat(point, count), random)[0];
}

struct CountLaw {
  std::string law;
  int end;
  double mean, variance;
};

std::vector<CountLaw> count_laws() {
  return {{"poisson(3.5)", 60, 3.5, 3.5},
          {"poisson(0)", 3, 0, 0},
          {"negative_binomial(4, 2)", 150, 4, 12},
          {"negative_binomial(4, 1e14)", 60, 4, 4},
          {"binomial(12, 0.25)", 13, 3, 2.25},
          {"binomial(5, 1)", 6, 5, 0},
          {"bernoulli(0.3)", 2, 0.3, 0.21},
          {"mixture(1, poisson(0), 3, poisson(4))", 60, 3, 6},
          {"censored(binomial(3, 0.5), upper=2)", 3, 11.0 / 8, 31.0 / 64}};
}

TEST(Counts, SumToOneWithTheStatedMeanAndVariance) {
  for (const auto& [law, end, mean, variance] : count_laws()) {
    SCOPED_TRACE(law);
    const Matrix logs = observed_at(observing(counts_below(end), law), {0, 0, 0}, 1).log_likelihood;
    Vector moments(3);
    for (int k = 0; k < end; ++k)
      moments = moments + std::exp(logs(k, 0)) * Vector{1, 1.0 * k, std::pow(k - mean, 2)};
    expect_close(moments, {1, mean, variance}, 1e-10);
  }
}

TEST(Counts, ReplicatesHaveTheSameProbabilities) {
  constexpr size_t kDraws = 1000;
  for (const CountLaw& known : count_laws()) {
    const Vector draws =
        observed_at(observing("0", known.law), {0, 0, 0}, kDraws).replicate.values();
    for (int k = 0; k < std::min(known.end, 6); ++k) {
      const double p =
          std::exp(log_likelihood_of(observing(std::to_string(k), known.law), {0, 0, 0}));
      EXPECT_NEAR(std::ranges::count(draws, k), kDraws * p, 4 * std::sqrt(kDraws * p * (1 - p)))
          << known.law << " at " << k;
    }
  }
}

TEST(Censoring, GivesTheProbabilityBeyondTheLimitFarIntoTheTails) {
  // Mills' ratio, to a relative error of 105 / z⁸.
  const auto normal_tail = [](double z) {
    return -z * z / 2 - kLogTwoPi / 2 +
           std::log(1 / z - std::pow(z, -3) + 3 * std::pow(z, -5) - 15 * std::pow(z, -7));
  };
  const std::vector<std::tuple<std::string, std::string, double>> cases{
      {"-3", "normal(1, 2), lower=1", std::log(0.5)},
      {"0", "normal(1, 2), lower=-1, upper=3", -0.125 - std::log(2) - kLogTwoPi / 2},
      {"0", "normal(29, 1), lower=0", normal_tail(29)},
      {"0", "normal(31, 1), lower=0", normal_tail(31)},
      {"1000", "normal(0, 1), upper=1000", normal_tail(1000)},
      {"0", "lognormal(50, 1), lower=1", normal_tail(50)},
      {"1e12", "cauchy(0, 1), upper=1e12", -std::log(1e12 * std::numbers::pi)},
      {"1e100", "student_t(2, 0, 1), upper=1e100", -std::log(2e200)},
      {"1e200", "student_t(2, 0, 1), upper=1e150", -std::log(2e300)},
      {"50", "student_t(1e15, 0, 1), upper=50", normal_tail(50)},
      {"0", "logistic(2000, 1), lower=0", -2000},
      {"0", "laplace(2000, 1), lower=0", -2000 - std::log(2)},
      {"100", "weibull(2, 1), upper=100", -1e4},
      {"0", "exponential(1), lower=1e-30", std::log(1e-30)},
      {"0", "half_normal(1), lower=1e-30", std::log(2e-30) - kLogTwoPi / 2},
      {"2000", "gamma(2, 1), upper=2000", std::log(2001) - 2000},
      {"0", "gamma(2, 1), lower=1e-200", 2 * std::log(1e-200) - std::log(2)},
      {"0", "beta(3, 1), lower=1e-200", 3 * std::log(1e-200)},
      {"1", "poisson(2000), lower=1", std::log(2001) - 2000},
      {"1", "poisson(2), upper=1", std::log1p(-std::exp(-2))},
      {"2000", "binomial(2000, 0.5), upper=2000", -2000 * std::log(2)},
      {"900", "negative_binomial(1, 1), upper=900", -900 * std::log(2)},
      {"3", "normal(0, 1, lower=0), upper=1", std::log(std::erfc(std::sqrt(0.5)))},
      {"[5, 2]", "exponential(1), upper=[5, inf]", -7}};
  for (const auto& [y, arguments, expected] : cases) {
    EXPECT_NEAR(log_likelihood_of(observing(y, "censored(" + arguments + ")"), {0, 0, 0}), expected,
                1e-9 * std::abs(expected))
        << arguments;
  }
}

/// With a near 2.5, b near 1.5 and c near 0.6, and a support that holds 0.3 to 0.9.
std::vector<std::string> continuous_laws() {
  return {"normal(a, b",
          "half_normal(a",
          "lognormal(c, b",
          "cauchy(a, b",
          "half_cauchy(a",
          "student_t(a, b, c",
          "laplace(a, b",
          "logistic(a, b",
          "uniform(-a, b",
          "log_uniform(c / 9, a",
          "exponential(a",
          "gamma(a, b",
          "gamma(c, b",
          "inverse_gamma(a, b",
          "beta(a, b",
          "beta(c, c / b",
          "weibull(a, b",
          "weibull(c, b",
          "normal(q10=c, q80=a",
          "mixture(c, normal(a, b), 1 - c, gamma(b, a)",
          "mixture(a, uniform(0, 0.5), b, lognormal(c, 1)"};
}

TEST(Gradients, ByEveryArgumentAndByTheValue) {
  for (const std::string& law : continuous_laws()) {
    for (const std::string bounds : {")", ", lower=c / 4)", ", lower=0, upper=b / 1.3)"}) {
      SCOPED_TRACE(law + bounds);
      const std::string toml =
          observing("[0.3, 0.8]", law + bounds) + "\ncandidates.one.x = '" + law + bounds + "'";
      expect_exact_gradient(*plain_target_from(toml), points_near({2.5, 1.5, 0.6, 0.7}, 0.1, 3));
    }
  }
}

TEST(Gradients, OfCensoredObservations) {
  for (const std::string& law : continuous_laws()) {
    for (const std::string limits :
         {"lower=0.35, upper=0.85", "lower=[0.35, 0, -inf], upper=[inf, 1, 0.85]"}) {
      SCOPED_TRACE(law + "), " + limits);
      const std::string toml = observing("[0, 0.6, 0.9]", "censored(" + law + "), " + limits + ")");
      expect_exact_gradient(*plain_target_from(toml), points_near({2.5, 1.5, 0.6}, 0.1, 3));
    }
  }
}

TEST(Gradients, OfCountsJointNormalsAndFarTails) {
  for (const std::string law : {"poisson(a)",
                                "poisson(a * [0, 1, 2])",
                                "negative_binomial(a, b)",
                                "negative_binomial(a * [0, 1, 2], 1e7 * b)",
                                "binomial(4, c)",
                                "binomial([0, 1, 4], c)",
                                "binomial(4, c * [0, 1, 1])",
                                "mixture(c, poisson(0), 1 - c, poisson(a))",
                                "mixture(c * [1, 0, 1], poisson(b), 1, poisson(a))",
                                "censored(poisson(a), lower=0, upper=3)",
                                "censored(negative_binomial(a, b), upper=3)",
                                "censored(binomial(4, c), lower=0, upper=4)",
                                "censored(normal(20 * a, b), lower=0)",
                                "censored(gamma(a, 300 * b), lower=0.1, upper=4)",
                                "normal(-20 * a, b, lower=0)",
                                "normal(a, b, lower=[-inf, 0, 0], upper=[1, inf, 5])",
                                "exponential(a)",
                                "half_normal(a)",
                                "student_t(1e9 * a, b, c)",
                                "student_t(a, 0, b, lower=0)",
                                "multi_normal([a, b, c], [[a, c, 0], [c, b, c], [0, c, a]])"}) {
    SCOPED_TRACE(law);
    expect_exact_gradient(*plain_target_from(observing("[0, 1, 4]", law)),
                          points_near({2.5, 1.5, 0.6}, 0.1, 3));
  }
}

TEST(Gradients, HoldWhereALimitMeetsTheLocation) {
  for (const std::string law :
       {"normal(a, b", "cauchy(a, b", "student_t(c, a, b", "laplace(a, b", "logistic(a, b"}) {
    SCOPED_TRACE(law);
    expect_exact_gradient(*plain_target_from(observing("1", law + ", lower=0)")),
                          Matrix::repeat({0, 1.5, 3}));
  }
}

// The Fisher information is the mean square of the score, over data drawn from the model.
TEST(Information, IsTheVarianceOfTheScore) {
  constexpr size_t kDraws = 4000;
  const Vector point{2.5, 1.5, 0.6};
  for (const std::string law :
       {"normal(a, b)", "half_normal(a)", "lognormal(c, b)", "cauchy(a, b)", "half_cauchy(a)",
        "student_t(a, b, c)", "laplace(a, b)", "logistic(a, b)", "exponential(a)", "gamma(a, b)",
        "inverse_gamma(a, b)", "beta(a, b)", "weibull(a, b)", "poisson(a)",
        "negative_binomial(a, 2)", "binomial(4, c)"}) {
    const std::string toml = observing(law.starts_with("beta") ? "0.5" : "1", law);
    const Matrix root = plain_target_from(toml)->linearise(Matrix::repeat(point))[0].root;
    std::string data = "[";
    const Matrix draws = observed_at(toml, point, kDraws).replicate;
    for (const double y : draws.values()) data += testing::PrintToString(y) + ",";
    const CandidatePtr many = problem_from(observing(data + "]", law)).candidates[0];
    Random random(1);
    const Matrix scores = jacobian_by_differences(
        [&](const Matrix& at) { return many->observe(at, random)[0].log_likelihood; }, point);
    for (const Vector& direction : {Vector{1, 0, 0}, {0, 1, 0}, {1, 1, 1}, {1, -1, 0}}) {
      Vector squares = scores * direction;
      for (double& value : squares) value *= value;
      const double mean = sum(squares) / kDraws;
      const double error = norm(squares - Vector(kDraws, mean)) / kDraws;
      EXPECT_NEAR(std::pow(norm(root * direction), 2), mean, 4.5 * error + 1e-6) << law;
    }
  }
}

TEST(Observations, ThatTheLawCannotGiveAreRefused) {
  using testing::HasSubstr;
  EXPECT_THAT(refusal_of(observing("[1, 2.5]", "poisson(a)")),
              HasSubstr("element 2 of 'y': 2.5 is not a whole number"));
  EXPECT_THAT(refusal_of(observing("5", "binomial(4, a)")), HasSubstr("5 cannot come from"));
  EXPECT_THAT(refusal_of(observing("0", "lognormal(a, 1)")), HasSubstr("0 cannot come from"));
  EXPECT_THAT(refusal_of(observing("1", "poisson(a, lower=1)")), HasSubstr("can be truncated"));
  EXPECT_THAT(refusal_of(observing("1", "flat()")), HasSubstr("flat is for priors"));
}

TEST(Observations, AnArgumentOutOfRangeLeavesNoLikelihood) {
  for (const std::string law :
       {"normal(0, a)", "half_cauchy(a)", "student_t(a, 0, 1)", "exponential(a)", "gamma(a, 1)",
        "gamma(2, a)", "weibull(2, a)", "poisson(a)", "negative_binomial(1, a)", "bernoulli(a)",
        "bernoulli(1 - a)", "uniform(0.5, a)", "mixture(a, normal(0, 1), a, normal(1, 1))",
        "censored(normal(0, a), upper=1)", "censored(weibull(a, 1), upper=1)",
        "censored(exponential(a), upper=1)", "censored(uniform(0, a), lower=1)",
        "censored(poisson(a), lower=1)"}) {
    EXPECT_EQ(log_likelihood_of(observing("[1, 1]", law), {-1.5, 0, 0}), -kInfinity) << law;
  }
}

}  // namespace
}  // namespace retrodict::impl
