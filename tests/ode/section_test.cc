#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "support/known_posteriors.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

/// The noise-free values of one observed name, at these parameters.
Vector centres(const std::string& toml, const Vector& parameters, size_t observed = 0) {
  Random random(1);
  const Problem problem = problem_from(toml);
  return problem.candidates[0]
      ->observe(Matrix::repeat(parameters), random)[observed]
      .centre.values();
}

void expect_close(const Vector& found, const Vector& exact) {
  ASSERT_EQ(found.size(), exact.size());
  for (size_t i = 0; i < exact.size(); ++i) {
    EXPECT_NEAR(found[i], exact[i], 1e-5 * (0.1 + std::abs(exact[i]))) << "row " << i;
  }
}

const std::string kDecay = R"toml(
  likelihood.y = "normal(c, 0.1)"
  prior.k = "lognormal(0, 1)"
)toml";

TEST(OdeSection, TakesUnsortedRepeatedAndMissingTimes) {
  const Vector found = centres(kDecay + R"toml(
    data = {t = [3, 1, 3, nan, 2], y = [0, 0, 0, nan, 0]}
    ode = {time = "t", states.c = {initial = 2, rate = "-k * c * t"}})toml",
                               {0.5});
  expect_close(pick(found, {0, 1, 2, 4}),
               {2 * std::exp(-2), 2, 2 * std::exp(-2), 2 * std::exp(-0.75)});
}

const std::string kSubjects = R"toml(
  likelihood.y = "normal(c, 0.1)"
  prior.k = {dist = "lognormal(0, 1)", by = "who"}
  model.speed = "k[who] * weight / mean(weight)"
  tables.extra = {who = ["b", "b"], at = [1, 1], mg = [2, 2]}
  [data]
  who = ["a", "b", "a", "b"]
  weight = [1, 3, 1, 3]
  dose = [5, 7, 5, 7]
  hours = [1, 1, 2, 3]
  y = [0, 0, 0, 0]
  [ode]
  time = "hours"
  start = 0
  by = "who"
  states.c = {initial = "dose", rate = "-speed * c"}
  events = [{at = "extra.at", state = "c", add = "extra.mg"}]
)toml";

TEST(OdeSection, GivesEachGroupItsColumnsParametersAndEvents) {
  expect_close(centres(kSubjects, {0.4, 0.2}),
               {5 * std::exp(-0.2), 7 * std::exp(-0.3), 5 * std::exp(-0.4),
                7 * std::exp(-0.9) + 4 * std::exp(-0.6)});
}

TEST(OdeSection, PredictsAtNewTimesAndDoses) {
  const Problem problem = problem_from(
      kSubjects + "[predict]\nwho = ['a', 'a', 'b']\nhours = [10, 10, 5]\ndose = [1, 2, 0]");
  Random random(1);
  const Prediction prediction =
      problem.candidates[0]->predict(Matrix::repeat({0.4, 0.2}), problem.prediction_inputs, random);
  expect_close(prediction.observed[0].centre.values(),
               {std::exp(-2), 2 * std::exp(-2), 4 * std::exp(-1.2)});
  EXPECT_EQ(std::ranges::count(prediction.fitted.names, "c[3]"), 1);
}

TEST(OdeSection, ReadsEachGroupsForcingAndDosesFromTheDataItself) {
  expect_close(centres(kDecay + R"toml(
    [data]
    who = [1, 1, 1, 2, 2]
    t = [0, 1, 3, 0, 2]
    inflow = [0, 2, 0, 4, 4]
    mg = [10, nan, nan, nan, nan]
    y = [nan, 0, 0, 0, 0]
    [ode]
    time = "t"
    by = "who"
    states.c = {initial = 0, rate = "k * interp(t, t, inflow)"}
    events = [{at = "t", state = "c", add = "mg"}])toml",
                       {1}),
               {0, 11, 13, 0, 8});
}

TEST(OdeSection, SolvesEachTableUnderItsOwnConditions) {
  const std::string toml = R"toml(
    data = {day = [0, 1], y = [0, 0], dose = 1}
    tables.same = {day = [0.5, 4, 2], y = [0, 0, 0]}
    tables.high = {when = [3], y = [0], dose = 10}
    prior.k = "lognormal(0, 1)"
    ode.time = ["day", "same.day", "high.when"]
    ode.states.c = {initial = "dose", rate = "-k * c"}
    [likelihood]
    y = "normal(c, 1)"
    "same.y" = "normal(same.c, 1)"
    "high.y" = "normal(high.c, 1)")toml";
  expect_close(centres(toml, {1}, 1), {std::exp(-0.5), std::exp(-4), std::exp(-2)});
  expect_close(centres(toml, {1}, 2), {10 * std::exp(-3)});
}

TEST(OdeSection, VectorStatesHaveAValueForEachRow) {
  const auto chain = [](const std::string& formula) {
    return centres(R"toml(
      data = {t = [1, 2, 2], y = [0, 0, 0], sensor = [3, 1, 2]}
      prior.k = "lognormal(0, 1)"
      ode = {time = "t", start = 0, events = [{at = 0, state = "u[1]", add = 1}], states.u = {size = 3, initial = 0, rate = "k * ([0, u[1:2]] - u)"}}
      likelihood.y = "normal()toml" +
                       formula + ", 1)\"",
                   {1});
  };
  const double a = std::exp(-1), b = std::exp(-2);
  expect_close(chain("u[2]"), {a, 2 * b, 2 * b});
  expect_close(chain("u[sensor]"), {a / 2, b, 2 * b});
  expect_close(chain("sum(2 * u)"), {5 * a, 10 * b, 10 * b});
  expect_close(chain("mean(u[1:2])"), {a, 1.5 * b, 1.5 * b});
  expect_close(chain("[1, 0, 2] @ u"), {2 * a, 5 * b, 5 * b});
}

TEST(OdeSection, RefusalsNameTheirCause) {
  const std::string head =
      kDecay + "data = {day = [1, 2], y = [0, 0], heat = [3, 4]}\n[ode]\ntime = 'day'\n";
  const std::string state = "states.c = {initial = 1, rate = '-k * c'}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"states.c = {initial = 1, rate = '-k * c * heat'}", "interp"},
      {"states.c = {initial = 'heat', rate = '-k * c'}", "varies from row to row"},
      {"states.c = {initial = 'c', rate = '-k * c'}", "cannot depend on the state"},
      {"states.c = {initial = 1, rate = '[k, k]'}", "size"},
      {"states.c = {initial = 1, rates = '-k * c'}", "did you mean 'rate'"},
      {"states.c = {initial = 1, rate = '-k * c', size = 1e9}", "size"},
      {state + "start = 1.5", "before the ODE's start"},
      {state + "start = 'k'", "'start' must be a number"},
      {state + "solver = 'stif'", "stiff"},
      {state + "events = [{at = 0, state = 'c', add = 1}]", "earlier `start`"},
      {state + "events = [{at = 'c', state = 'c', add = 1}]", "cannot depend on t or on a state"},
      {state + "events = [{at = 1, state = 'k', add = 1}]", "must name a state"},
      {state + "events = [{at = [1, 2], state = 'c', add = [1, 2, 3]}]", "lengths differ"}};
  for (const auto& [lines, cause] : cases) {
    EXPECT_NE(refusal_of(head + lines).find(cause), std::string::npos) << lines << "\n"
                                                                       << refusal_of(head + lines);
  }
}

TEST(OdeSection, BlamesTheToleranceWhereItsNoiseStallsAClimb) {
  const std::string toml = R"toml(
    data = {day = [1, 8, 16, 24], y = [0.135, 1.1e-7, 1.3e-14, 1.4e-21]}
    likelihood.y = "lognormal(log(c), 0.05)"
    prior.k = "log_uniform(0.01, 100)"
    [ode]
    time = "day"
    start = 0
    states.c = {initial = 1, rate = "-k * c"}
  )toml";
  EXPECT_TRUE(has_warning_code(result_from(toml, {.method = "mle"}), "solver-tolerance"));
  EXPECT_TRUE(result_from(toml + "atol = 1e-30", {.method = "mle"}).reliable());
}

TEST(OdeSection, FlagsAToleranceTooLooseForTheData) {
  const auto flagged = [](const std::string& rtol) {
    const Result result = result_from(R"toml(
      data = {day = [1, 2, 3], y = [0.3678794, 0.1353353, 0.0497871]}
      likelihood.y = "normal(c, 1e-6)"
      prior.k = "lognormal(0, 1)"
      ode = {time = "day", start = 0, states.c = {initial = 1, rate = "-k * c"}, rtol = )toml" +
                                      rtol + "}");
    return std::ranges::count(result.warnings, "solver-tolerance", &Warning::code) > 0;
  };
  EXPECT_TRUE(flagged("1e-3"));
  EXPECT_FALSE(flagged("1e-9"));
}

// c(2) = 3 gain, so the evidence is a normal density.
TEST(OdeSection, GivesTheEvidenceOfALinearSystem) {
  const Result result = result_from(R"toml(
    data = {day = [2], y = [1]}
    likelihood.y = "normal(c, 0.5)"
    prior.gain = "normal(0, 1)"
    ode = {time = "day", start = 0, states.c = {initial = 0, rate = "gain * ifelse(abs(t - 1) < 0.001, 1500, 0)"}})toml");
  const Estimate evidence = result.candidates[0].log_evidence;
  EXPECT_NEAR(evidence.value, -0.5 * (1 / 9.25 + std::log(9.25) + kLogTwoPi),
              4.5 * evidence.error + 1e-4);
  EXPECT_TRUE(result.reliable());
}

}  // namespace
}  // namespace retrodict::impl
