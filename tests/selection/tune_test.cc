#include <gtest/gtest.h>

#include <cmath>

#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

/// Four effects, each seen once. Their mean is 3, and their mean square about it is 5.
std::string four_effects(const std::string& noise, const std::string& hyperparameters) {
  return "data.y = [0, 2, 4, 6]\nlikelihood.y = 'normal(x, " + noise +
         ")'\n[prior]\nx = { dist = 'normal(m, s)', size = 4 }\n" + hyperparameters;
}

/// A term too small to matter, which leaves the evidence no closed form.
const std::string kNotLinear = "likelihood.log_density = '-1e-99 * sum(x^4)'\n";

double four_effects_evidence(double mean, double variance) {
  return -2 * ((5 + std::pow(mean - 3, 2)) / variance + std::log(variance) + kLogTwoPi);
}

/// The tuned values lose no more evidence than the default tolerance, and the run measures it.
void expect_tuned(const std::string& toml, double best,
                  const std::function<double(const NamedValues&)>& log_evidence) {
  SCOPED_TRACE(toml);
  const Result result = result_from(toml);
  for (const Warning& warning : result.warnings) EXPECT_FALSE(warning.flags) << warning.message;
  EXPECT_TRUE(has_warning_code(result, "tuned-on-same-data"));
  const CandidateResult& found = result.candidates[0];
  EXPECT_NEAR(log_evidence(found.tuned), best, kDefaultTolerance);
  EXPECT_NEAR(found.log_evidence.value, log_evidence(found.tuned),
              4 * found.log_evidence.error + 1e-6);
  EXPECT_EQ(found.profiles.size(), found.tuned.size());
}

/// The same, both in closed form and by reweighting.
void expect_effects_tuned(const std::string& toml, double best,
                          const std::function<double(const NamedValues&)>& log_evidence) {
  expect_tuned(toml, best, log_evidence);
  expect_tuned(kNotLinear + toml, best, log_evidence);
}

TEST(Tune, FindsAScaleInAnyRangeWithWeakOrStrongData) {
  for (const std::string noise : {"2", "1", "0.01"}) {
    for (const std::string range : {"[0.01, 100]", "[1e-12, 1e12]", "[0, 1e5]"}) {
      expect_effects_tuned(four_effects(noise, "m = 3\ns = { tune = " + range + " }"),
                           four_effects_evidence(3, 5), [&](const NamedValues& tuned) {
                             return four_effects_evidence(
                                 3, std::pow(tuned[0].second, 2) + std::pow(std::stod(noise), 2));
                           });
    }
  }
}

TEST(Tune, ClimbsAClosedFormWithoutNoise) {
  const std::string toml = four_effects("1", "m = 3\ns = { tune = [0.01, 100] }");
  const double first = result_from(toml, {.seed = 1}).candidates[0].tuned[0].second;
  EXPECT_NEAR(first, 2, 1e-3);
  EXPECT_EQ(result_from(toml, {.seed = 2}).candidates[0].tuned[0].second, first);
}

TEST(Tune, DoesNotSearchJointlyOverALargeRandomField) {
  std::string places = "0";
  for (int i = 1; i < 200; ++i) places += ", " + std::to_string(i);
  const Result result = result_from("data.x = [" + places + R"toml(]
    model.y = "sin(x / 3)"
    likelihood.y = "normal(f, 0.3)"
    prior.f = "multi_normal(0 * x, matern32(x, 1, length))"
    prior.length = { tune = [0.5, 100] })toml",
                                    {.max_evaluations = 200});
  EXPECT_TRUE(result.reliable());
  EXPECT_EQ(result.evaluations.gradient, 0);
}

TEST(Tune, FindsSeveralValuesAtOnce) {
  for (const std::string range : {"[-10, 10]", "[-7e4, 1e5]"}) {
    expect_effects_tuned(
        four_effects("1", "m = { tune = " + range + " }\ns = { tune = [0.01, 100] }"),
        four_effects_evidence(3, 5), [](const NamedValues& tuned) {
          return four_effects_evidence(tuned[0].second, std::pow(tuned[1].second, 2) + 1);
        });
  }
}

TEST(Tune, FindsANarrowPeakInAWideRange) {
  expect_effects_tuned(
      four_effects("0.01", "m = { tune = [-700, 1000] }\ns = 0.01"), four_effects_evidence(3, 2e-4),
      [](const NamedValues& tuned) { return four_effects_evidence(tuned[0].second, 2e-4); });
}

TEST(Tune, FindsAValueThatEntersTheLikelihood) {
  expect_effects_tuned(four_effects("noise", "m = 3\ns = 2\nnoise = { tune = [0.01, 100] }"),
                       four_effects_evidence(3, 5), [](const NamedValues& tuned) {
                         return four_effects_evidence(3, 4 + std::pow(tuned[0].second, 2));
                       });
}

TEST(Tune, WithNothingRandomIsMaximumLikelihood) {
  expect_tuned(R"toml(
    data.y = [0, 2, 4, 6]
    likelihood.y = "normal(m, s)"
    prior = { m = { tune = [-500, 900] }, s = { tune = [0, 1000] } }
  )toml",
               four_effects_evidence(3, 5), [](const NamedValues& tuned) {
                 return four_effects_evidence(tuned[0].second, std::pow(tuned[1].second, 2));
               });
}

TEST(Tune, MovesTheEdgeOfASupport) {
  const auto log_evidence = [](double end) {
    return std::log((std::erf((end - 3) * M_SQRT1_2) + std::erf(3 * M_SQRT1_2)) / (2 * end));
  };
  double best = -kInfinity;
  for (int i = 3000; i < 6000; ++i) best = std::max(best, log_evidence(i / 1000.0));
  expect_tuned(R"toml(
    data.y = 3
    likelihood.y = "normal(x, 1)"
    prior = { x = "uniform(0, end)", end = { tune = [0.1, 100] } }
  )toml",
               best, [&](const NamedValues& tuned) { return log_evidence(tuned[0].second); });
}

std::string wave(const std::string& frequency, const std::string& stretch = "1") {
  return "data.t = [0.3, 1.1, 1.9, 3.2, 4.4, 5.1, 6.7, 8.0]\nmodel.x = '" + stretch +
         " * t^1.1'\nmodel.y = 'sin(" + frequency +
         " * x)'\n"
         "likelihood.y = 'normal(a * sin(w * x), 0.1)'\n"
         "prior = { w = { tune = [0.1, 10] }, a = 'normal(0, 1)' }";
}

TEST(Tune, FindsTheHighestOfManyPeaks) {
  for (const std::string frequency : {"1.3", "3.1", "4.7", "7.7"}) {
    const Result result = result_from(wave(frequency));
    EXPECT_TRUE(result.reliable()) << frequency;
    EXPECT_NEAR(result.candidates[0].tuned[0].second, std::stod(frequency), 0.005);
  }
}

TEST(Tune, FlagsPeaksTooCloseToScan) {
  EXPECT_TRUE(has_warning_code(result_from(wave("4.7", "1e4")), "tuning-several-peaks"));
}

TEST(Tune, WarnsAtABoundAndOnlyThere) {
  const auto run = [](const std::string& noise, const std::string& range) {
    return result_from(four_effects(noise, "m = 3\ns = { tune = " + range + " }"));
  };
  for (const auto& [result, end] : {std::pair{run("1", "[0.1, 1]"), 1.0},
                                    {run("1", "[5, 50]"), 5.0},
                                    {run("3", "[0.001, 10]"), 0.001}}) {
    EXPECT_TRUE(result.reliable());
    EXPECT_TRUE(has_warning_code(result, "tuned-at-bound"));
    EXPECT_EQ(result.candidates[0].tuned[0].second, end);
  }
  EXPECT_TRUE(has_warning_code(run("3", "[0, 10]"), "tuned-at-bound"));
  EXPECT_FALSE(has_warning_code(run("1", "[0, 1e5]"), "tuned-at-bound"));
}

TEST(Tune, ABudgetThatEndsTheSearchFlagsIt) {
  const std::string toml = kNotLinear + four_effects("1", "m = 3\ns = { tune = [0.01, 100] }");
  for (const size_t budget : {5, 2000}) {
    const Result result = result_from(toml, {.max_evaluations = budget});
    EXPECT_FALSE(result.reliable());
    EXPECT_LE(result.evaluations.model, budget);
  }
}

}  // namespace
}  // namespace retrodict::impl
