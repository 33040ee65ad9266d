#include <gtest/gtest.h>

#include <cmath>

#include "support/targets.h"

namespace retrodict::impl {
namespace {

std::string with_law(const std::string& data, const std::string& law) {
  return "data.y = " + data + "\nlikelihood.y = '" + law + "'\nprior.a = 'flat()'";
}

struct Known {
  std::string data, law;
  double a, log_likelihood;
};

// From the textbook forms, in 60-digit arithmetic.
TEST(HugeCounts, DensitiesKeepTheirDigits) {
  for (const auto& [data, law, a, exact] :
       std::vector<Known>{{"1e15", "poisson(a)", 1e15 + 2e7, -18.38832672799335},
                          {"[1e15, 3, 0]", "poisson([a, 2, 1])", 1e15 + 2e7, -21.10064465554157},
                          {"250000010000000", "binomial(1e15, a)", 0.25, -17.61800519150381},
                          {"3", "binomial(1e15, a)", 2e-15, -1.712317927548218},
                          {"0", "binomial(1e15, a)", 0, 0},
                          {"1e15", "binomial(1e15, a)", 1, 0},
                          {"1e14", "negative_binomial(a, 5)", 2e14, -33.33279147289380},
                          {"100000010000000", "gamma(1e14, a)", 1, -17.53703425082966},
                          {"0.25", "beta(1e14, 300000010000000)", 0, 16.68762585340961}}) {
    EXPECT_NEAR(log_likelihood_of(with_law(data, law), {a}), exact, 1e-7) << law;
  }
}

// By adding up the probabilities.
TEST(HugeCounts, TailsKeepTheirDigits) {
  for (const auto& [data, law, a, exact] : std::vector<Known>{
           {"99980000", "censored(poisson(a), lower=99980000)", 1e8, -3.7831843376379},
           {"25010000", "censored(binomial(1e8, a), upper=25010000)", 0.25, -4.5596061110613}}) {
    EXPECT_NEAR(log_likelihood_of(with_law(data, law), {a}), exact, 1e-8) << law;
  }
}

// At the normal scores −7, 0 and 3. The beta's are SciPy's. The gamma's are the Cornish–Fisher
// series a + z√a + (z² − 1)/3 + (z³ − 7z)/(36√a) − (3z⁴ + 7z² − 16)/(810a), since SciPy's first is
// 0.13 out.
TEST(HugeCounts, PriorsWithHugeShapesHaveTheRightQuantiles) {
  const auto expect_quantiles = [](const std::string& prior, const Vector& exact, double sd) {
    const TargetPtr target = target_from("likelihood.log_density = '0 * a'\nprior.a = " + prior);
    const Matrix found =
        target->to_parameters(target->from_normal(Matrix(1, 3, {-7, 0, 3}))).points;
    for (size_t i = 0; i < 3; ++i) EXPECT_NEAR(found(0, i), exact[i], 1e-6 * sd) << prior;
  };
  expect_quantiles("'gamma(4e6, 1)'", {3986015.9959143423, 3999999.6666666716, 4006002.6667499105},
                   2000);
  expect_quantiles("'beta(2e6, 6e6)'",
                   {0.2489293496348236, 0.24999997916666583, 0.2504594458828337}, 1.5e-4);
}

TEST(HugeCounts, TheGradientIsExact) {
  const Matrix gradient = plain_target_from(with_law("1e15", "poisson(a)"))
                              ->evaluate(Matrix(1, 1, 1e15 + 2e7), Target::Extra::gradient)
                              .gradient;
  EXPECT_NEAR(gradient(0, 0), -2e7 / (1e15 + 2e7), 1e-14);
}

TEST(HugeCounts, AUniformChanceMakesEveryCountEquallyLikely) {
  const Result result =
      result_from("data.k = 7e13\nlikelihood.k = 'binomial(1e15, p)'\nprior.p = 'beta(1, 1)'");
  const Estimate evidence = result.candidates[0].log_evidence;
  EXPECT_TRUE(result.reliable());
  EXPECT_NEAR(evidence.value, -std::log(1e15), 4.5 * evidence.error + 1e-6);
}

TEST(HugeCounts, ReplicatesHaveTheStatedMeanAndVariance) {
  constexpr size_t kCount = 4000;
  Random random(1);
  const Matrix draws = problem_from(with_law("1e12", "poisson(a)"))
                           .candidates[0]
                           ->observe(Matrix(1, kCount, 1e12), random)[0]
                           .replicate;
  double mean = 0, square = 0;
  for (const double draw : draws.values()) {
    mean += (draw - 1e12) / 1e6 / kCount;
    square += std::pow((draw - 1e12) / 1e6, 2) / kCount;
  }
  EXPECT_NEAR(mean, 0, 4.5 / std::sqrt(kCount));
  EXPECT_NEAR(square, 1, 4.5 * std::sqrt(2.0 / kCount));
}

}  // namespace
}  // namespace retrodict::impl
