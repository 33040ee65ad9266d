// Notes on a posterior or an optimum that may mislead.

#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

Warning warning_of(const Result& result, const std::string& code) {
  const auto found = std::ranges::find(result.warnings, code, &Warning::code);
  return found == result.warnings.end() ? Warning{} : *found;
}

std::string wrap_note(const std::string& log_density, const std::string& prior) {
  const Result result =
      result_from("likelihood.log_density = '" + log_density + "'\nprior.a = '" + prior + "'");
  EXPECT_TRUE(result.reliable());
  return warning_of(result, "angle-may-wrap").message;
}

TEST(Angles, PilesThatFitDifferentlyAtTheEndsAreNoAngle) {
  EXPECT_EQ(wrap_note("log(exp(-10 * a) + 0.2 * exp(-2 * (50 - a))) + sin(a / 50) / 100",
                      "uniform(0, 50)"),
            "");
}

TEST(Angles, APeakAcrossTheEndsOfTheRangeIsNoted) {
  EXPECT_THAT(wrap_note("20 * cos(a - 0.1)", "uniform(0, 2 * pi)"),
              HasSubstr("from -3.14159 to 3.14159"));
  EXPECT_THAT(wrap_note("20 * cos(2 * pi * a / 24)", "uniform(0, 24)"),
              HasSubstr("from -12 to 12"));
}

TEST(Angles, OtherShapesAreNot) {
  EXPECT_EQ(wrap_note("20 * cos(a - 3)", "uniform(0, 2 * pi)"), "");
  EXPECT_EQ(wrap_note("0.01 * cos(a)", "uniform(0, 2 * pi)"), "");
  EXPECT_EQ(wrap_note("20 * cos(2 * a - pi)", "uniform(0, 2 * pi)"), "");
  EXPECT_EQ(wrap_note("10 * a^2", "uniform(-1, 1)"), "");
}

TEST(Gradients, ThoseThatAreNotFiniteAreCounted) {
  const Problem problem = problem_from(R"toml(
    data.y = 2
    likelihood.y = "normal(sqrt(b - a), 1)"
    prior = { a = "normal(0, 1)", b = "normal(0, 1)" })toml");
  const Candidate& candidate = *problem.candidates[0];
  const Evaluation found = candidate.target()->evaluate(
      Matrix::from_columns({{1, 1}, {1, 2}, {0, 0}}), Target::Extra::gradient);
  EXPECT_TRUE(all_finite(found.gradient.values()));
  EXPECT_EQ(candidate.undefined_gradients().count, 2);
}

TEST(Gradients, AnOptimumWithoutOneIsNotVouchedFor) {
  // The slope is infinite at the start, and the best fit lies at 4.
  const Result result = result_from(R"toml(
    data.y = 2
    likelihood.y = "normal(sqrt(a), 1)"
    prior.a = "flat()"
    start.a = 0)toml",
                                    {.method = "mle"});
  const CandidateResult& found = result.candidates[0];
  EXPECT_THAT(found.diagnostics,
              testing::Contains(testing::Pair("undefined_gradients", testing::Gt(0))));
  const Vector& best = found.optima.at(0).values;
  EXPECT_TRUE(std::abs(best[0] - 4) < 1e-4 || warning_of(result, "undefined-gradient").flags);
}

}  // namespace
}  // namespace retrodict::impl
