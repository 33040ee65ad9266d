// Whole runs of the default method, against closed forms.

#include <gtest/gtest.h>

#include <cmath>

#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

double log_normal_density(double x, double variance) {
  return -(x * x / variance + std::log(variance) + kLogTwoPi) / 2;
}

void expect_evidence(const CandidateResult& candidate, double expected) {
  EXPECT_LE(candidate.log_evidence.error, 0.01) << candidate.name;
  EXPECT_NEAR(candidate.log_evidence.value, expected, 4 * candidate.log_evidence.error + 1e-6)
      << candidate.name;
}

std::string curved_with_widths(const std::string& widths) {
  return R"toml(
    data.y = [1, 0.5]
    likelihood.y = "normal([b - a^2, a], [0.2, 1])"
    prior = { a = "normal(0, s)", b = "normal(0, s)", s = { each = )toml" +
         widths + " } }";
}

TEST(Auto, RecoversKnownPosteriors) {
  for (const KnownPosterior& known : {correlated_gaussian(), skewed_rate(), unequal_modes(),
                                      hidden_wall(), curved_ridge(), spike_on_slab()}) {
    expect_recovers(known, "auto");
  }
}

TEST(Auto, FindsDistantAndNarrowPosteriors) {
  for (const auto& [y, sd] : {std::pair{"60", "1"}, {"0.7", "1e-6"}, {"-30", "1e-3"}}) {
    const double variance = 1 + std::pow(std::stod(sd), 2);
    expect_recovers({std::string("prior.x = 'normal(0, 1)'\ndata.y = ") + y +
                         "\nlikelihood.y = 'normal(x, " + sd + ")'",
                     log_normal_density(std::stod(y), variance), std::stod(y) / variance,
                     std::stod(sd) / std::sqrt(variance)},
                    "auto");
  }
}

TEST(Auto, RanksConjugatePriorsAndAveragesThem) {
  const Result result = result_from(R"toml(
    data.heads = 7
    likelihood.heads = "binomial(10, p)"
    candidates.fair = { p = 0.5, belief = 2 }
    candidates.any.p = "uniform(0, 1)"
    candidates.high.p = "beta(2, 1)"
    candidates.low.p = "uniform(0, 0.5)"
  )toml");
  ASSERT_TRUE(result.reliable());
  // The last is twice the second, times the share of Beta(8, 4) below a half.
  const Vector evidences{120.0 / 1024, 1.0 / 11, 4.0 / 33, 2.0 / 11 * 232 / 2048};
  const Vector means{0.5, 2.0 / 3, 9.0 / 13, 2.0 / 3 * (299.0 / 4096) / (232.0 / 2048)};
  const double total = 2 * evidences[0] + evidences[1] + evidences[2] + evidences[3];
  double mean = 0;
  for (size_t k = 0; k < 4; ++k) {
    const CandidateResult& candidate = result.candidates[k];
    const double belief = (k == 0 ? 2 : 1) * evidences[k] / total;
    expect_evidence(candidate, std::log(evidences[k]));
    EXPECT_NEAR(candidate.posterior_belief.value, belief, 4 * candidate.posterior_belief.error);
    const Quantity& p = quantity(candidate.posterior, "p");
    EXPECT_NEAR(p.mean, means[k], 4 * p.mcse) << candidate.name;
    mean += belief * means[k];
  }
  EXPECT_EQ(result.selected, 0);
  EXPECT_EQ(result.candidates[0].log_evidence.error, 0);
  EXPECT_NEAR(quantity(result.posterior, "p").mean, mean, 4 * quantity(result.posterior, "p").mcse);
}

TEST(Auto, ErrorBarsAreAsLargeAsTheErrors) {
  // The root mean square of 30 standard normal values has a standard error of 0.13.
  EXPECT_LT(evidence_rms_z(curved_ridge(), "auto", 30), 1 + 4 * 0.13);
}

TEST(Auto, FindsAModeFarOutInThePriorsTail) {
  // Two Gaussians, in the prior's bulk and in its tail, scaled to hold equal mass.
  const Result result = result_from(R"toml(
    likelihood.log_density = "logaddexp(-8 * sum(x^2), 128 / 17 * 2 - 8 * sum((x - 4)^2))"
    prior.x = { dist = "normal(0, 1)", size = 2 }
  )toml");
  expect_evidence(result.candidates[0], std::log(2.0 / 17));
}

TEST(Auto, WeighsAPlateauWhereTheModelSaturates) {
  // Half of the prior lies on the plateau, whose height is exp(−4.5) of the peak's.
  const std::string toml = R"toml(
    data.y = [0, 0]
    likelihood.y = "normal([min(a, 3), b], 1)"
    prior = { a = "uniform(-30, 36)", b = "uniform(-30, 36)" }
  )toml";
  const double plateau = 33 * std::exp(log_normal_density(3, 1));
  const double expected = std::log((std::erfc(-3 / std::sqrt(2.0)) / 2 + plateau) / 66 / 66);
  for (std::uint64_t seed = 1; seed <= 5; ++seed)
    expect_evidence(result_from(toml, {.seed = seed, .thrifty = true}).candidates[0], expected);
}

TEST(Auto, ThriftyRunsCostLittleMoreThanTheEffectiveDrawsAskedFor) {
  const KnownPosterior known = curved_ridge();
  const Result result = result_from(known.toml, {.thrifty = true});
  expect_evidence(result.candidates[0], known.log_evidence);
  EXPECT_LT(result.evaluations.model, 2 * 2000);
}

TEST(Auto, AnImproperPriorHasAPosteriorButNoRank) {
  const std::string toml = "data.y = [3, 5]\nlikelihood.y = 'poisson(x)'\n";
  const std::string flat = "candidates.flat.x = 'flat(lower=0)'\n";
  const Result result = result_from(toml + flat);
  EXPECT_TRUE(result.reliable());
  EXPECT_TRUE(std::isnan(result.candidates[0].log_evidence.value));
  EXPECT_NEAR(quantity(result.posterior, "x").mean, 4.5, 4 * quantity(result.posterior, "x").mcse);
  EXPECT_THROW(result_from(toml + flat + "candidates.other.x = 'gamma(1, 1)'"), InputError);
}

TEST(Auto, ABudgetThatEndsTheRunFlagsIt) {
  for (const size_t budget : {10, 300, 3000}) {
    const Result result =
        result_from(curved_with_widths("[1, 2]"), {.ess = 1e4, .max_evaluations = budget});
    EXPECT_FALSE(result.reliable());
    EXPECT_LE(result.evaluations.model, budget);
  }
}

TEST(Auto, SimilarPriorsShareTheirModelRuns) {
  const Result together = result_from(curved_with_widths("[1, 1.2, 1.4, 1.6, 1.8, 2]"));
  size_t apart = 0;
  for (const CandidateResult& candidate : together.candidates) {
    const Result alone =
        result_from(curved_with_widths("[" + std::to_string(candidate.each[0].second) + "]"));
    apart += alone.evaluations.model;
    const Estimate own = alone.candidates[0].log_evidence;
    EXPECT_NEAR(candidate.log_evidence.value, own.value,
                4 * std::hypot(own.error, candidate.log_evidence.error));
  }
  EXPECT_LT(2 * together.evaluations.model, apart);
}

TEST(Auto, GivesTheSameNumbersAtAnyThreadCount) {
  const std::string toml = curved_with_widths("[1, 5]") +
                           "\ncandidates.listed = {}\ncandidates.tuned.s = { tune = [0.1, 10] }";
  const Result first = result_from(toml, {.threads = 1});
  for (const size_t threads : {2, 7}) {
    const Result other = result_from(toml, {.threads = threads});
    EXPECT_EQ(other.evaluations.model, first.evaluations.model);
    for (size_t k = 0; k < first.candidates.size(); ++k) {
      EXPECT_EQ(other.candidates[k].log_evidence.value, first.candidates[k].log_evidence.value);
      EXPECT_TRUE(other.candidates[k].draws.values == first.candidates[k].draws.values);
    }
  }
}

}  // namespace
}  // namespace retrodict::impl
