// Steady states, triggered and repeated events, ties, and a candidate's own equations.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

/// `y` observes the state `c`. `keys` go under [ode], beside its states.
struct OdeProblem {
  std::string data, states, keys;

  std::string toml(const std::string& solver = "") const {
    return fmt::format(
        "data = {{ {} }}\nlikelihood.y = 'normal(c, 1)'\n"
        "prior = {{ k = 'lognormal(0, 1)', a = 'lognormal(0, 1)' }}\nconstants.on = 3\n"
        "[ode]\ntime = 'hours'\nstart = 0\nrtol = 1e-10\n{}\n{}\n{}\n",
        data, states, solver, keys);
  }
};

/// The explicit solver, Rodas5P, and CVODES, which takes large and dense stiff systems.
constexpr std::array kSolvers{
    "", "solver = 'stiff'",
    "solver = 'stiff'\nstates.many = { size = 40, initial = 1, rate = '1 - many - mean(many)' }"};

Vector observed_centres(const Candidate& candidate, const Vector& parameters) {
  Random random(1);
  return candidate.observe(Matrix::repeat(parameters), random)[0].centre.values();
}

void expect_solution(const OdeProblem& equations, const Vector& parameters, const Vector& exact) {
  for (const char* solver : kSolvers) {
    SCOPED_TRACE(solver);
    const std::string toml = equations.toml(solver);
    expect_close(observed_centres(*problem_from(toml).candidates[0], parameters), exact, 1e-6);
    const TargetPtr target = plain_target_from(toml);
    ASSERT_TRUE(target->traits().exact_gradient);
    expect_exact_gradient(*target, Matrix::repeat(parameters));
  }
}

constexpr const char* kDecaying = "states.c = { initial = 0, rate = '-k * c' }";

TEST(SteadyState, HoldsBeforeTheStartAndAtInfinity) {
  expect_solution({"hours = [0, 1, inf], y = [0, 0, 0]",
                   "states.c = { initial = 0, rate = 'on * a - k * c' }", "steady = { on = 1 }"},
                  {0.5, 2}, {4, 12 - 8 * std::exp(-0.5), 12});
}

TEST(SteadyState, KeepsWhatTheEquationsConserve) {
  expect_solution({"hours = [inf], y = [0]",
                   "states.c = { initial = 'a', rate = 'b - k * c' }\n"
                   "states.b = { initial = 1, rate = 'k * c - b' }",
                   "events = [{ at = 50, state = 'b', add = 3 }]"},
                  {0.5, 2}, {6 / 1.5});
}

TEST(SteadyState, IsNotMistakenForASlowDrift) {
  expect_solution({"hours = [inf], y = [0]",
                   "states.fast = { initial = 1, rate = '-fast' }\n"
                   "states.c = { initial = 1, rate = '1e-9 * (a - k * c)' }"},
                  {0.5, 2}, {4});
}

TEST(SteadyState, OfCompartmentsThatDrainIsExactAtAnyTolerance) {
  const OdeProblem chain{"hours = [inf], y = [0]",
                         "states.b = { initial = 5, rate = 'on + a * c - 2 * b' }\n"
                         "states.c = { initial = 1, rate = 'b - (k + a) * c' }"};
  expect_solution(chain, {0.5, 2}, {1});
  std::string loose = chain.toml();
  loose.replace(loose.find("1e-10"), 5, "1e-2");
  expect_close(observed_centres(*problem_from(loose).candidates[0], {0.5, 2}), {1}, 1e-14);
}

TEST(SteadyState, HasAnAdjoint) {
  const TargetPtr target = plain_target_from(R"toml(
    data = { hours = [0, 1, inf], y = [0, 1, 2] }
    likelihood.y = "normal(sum(c), 1)"
    prior.k = { dist = "lognormal(0, 1)", size = 24 }
    constants.on = 3
    [ode]
    time = "hours"
    start = 0
    rtol = 1e-10
    steady = { on = 1 }
    states.c = { size = 24, initial = 0, rate = "[on, c[1:23]] - k * c * (1 + c)" })toml");
  expect_exact_gradient(*target, Matrix(24, 1, Vector(24, 0.5) + Random(1).uniforms(24)));
}

TEST(SteadyState, FailsWhereThereIsNone) {
  for (const char* states : {"states.c = { initial = 1, rate = 'k' }",
                             "states.c = { initial = 1, rate = 'v' }\n"
                             "states.v = { initial = 0, rate = '-k * c' }"}) {
    EXPECT_THAT(refusal_of(OdeProblem{"hours = [inf], y = [0]", states}.toml()),
                HasSubstr("no steady state"));
  }
}

TEST(SteadyState, IsNotAnUnstableRoot) {
  const OdeProblem growth{"hours = [inf], y = [0]",
                          "states.c = { initial = 1, rate = '1 + k * c' }"};
  EXPECT_THAT(refusal_of(growth.toml()),
              testing::AnyOf(HasSubstr("no steady state"), HasSubstr("blows up")));
}

TEST(TriggeredEvents, FireEachTimeThatTheConditionTurnsTrue) {
  // It grows from 1 and is halved at 2.5, which it reaches at 1.83, 3.22 and 4.61 hours.
  expect_solution({"hours = [1, 2, 5], y = [0, 0, 0]", "states.c = { initial = 1, rate = 'k * c' }",
                   "events = [{ when = 'c > a', state = 'c', add = '-c / 2' }]"},
                  {0.5, 2.5}, {std::exp(0.5), std::exp(1) / 2, std::exp(2.5) / 8});
}

TEST(TriggeredEvents, BounceABall) {
  // It lands after 2 hours at a speed of 2, and rises at half of that.
  expect_solution(
      {"hours = [1, 3], y = [0, 0]",
       "states.c = { initial = 'a', rate = 'v' }\nstates.v = { initial = 0, rate = -1 }",
       "events = [{ when = 'c < 0', state = 'v', add = '-(1 + k) * v' }]"},
      {0.5, 2}, {1.5, 0.5});
}

TEST(TriggeredEvents, FollowTheTimeAndOtherEventsButNotTheStart) {
  expect_solution({"hours = [1, 3], y = [0, 0]", kDecaying,
                   "events = [{ when = 't > a', state = 'c', add = 1 },\n"
                   "  { when = 'c > 0.5', state = 'c', add = 10 },\n"
                   "  { when = 'c < 100', state = 'c', add = 1000 }]"},
                  {0.5, 2}, {0, 11 * std::exp(-0.5)});
}

/// `c` sums the pulses, each of area a, that `pulse` gives at the times that `timer` says.
void expect_pulses(const std::string& timer, const std::string& pulse, const std::string& keys,
                   const Vector& counts) {
  const OdeProblem equations{
      "hours = [3, 20, 100], y = [0, 0, 0]",
      fmt::format("states.c = {{ initial = 0, rate = 'a * {}' }}\n{}", pulse, timer), keys};
  for (const char* solver : kSolvers) {
    SCOPED_TRACE(pulse + "\n" + keys + "\n" + solver);
    const Problem problem = problem_from(equations.toml(solver));
    expect_close(observed_centres(*problem.candidates[0], {5, 2}), 2.0 * counts, 1e-6);
  }
}

TEST(Timers, TimePulsesThatNoStepPassesOver) {
  const std::string due = "states.due = { initial = 'k', rate = 0 }";
  for (const char* pulse : {"ifelse(t >= due and t < due + 0.01, 100, 0)",
                            "exp(-((t - due) / 0.01)^2) / (0.01 * sqrt(pi))"}) {
    expect_pulses(due, pulse, "events = [{ at = [24, 48], state = 'due', add = 24 }]", {0, 1, 3});
    expect_pulses(due, pulse, "events = [{ when = 't > due + 12', state = 'due', add = 24 }]",
                  {0, 1, 4});
  }
  expect_pulses(due, "ifelse(t >= 4 * due and t < 4 * due + 0.01, 100, 0)", "", {0, 0, 1});
  const std::string clock = "states.age = { initial = 1, rate = 'k / 10' }";
  expect_pulses(clock, "ifelse(abs(age - 4) < 0.005, 50, 0)", "", {0, 1, 1});
  expect_pulses(clock, "ifelse(age - 8 * floor(age / 8) < 0.01, 50, 0)", "", {0, 1, 6});
  expect_pulses(clock, "max(0, 0.01 - abs(age - 4)) * 5000",
                "events = [{ when = 'age > 20', state = 'age', add = -20 }]", {0, 1, 3});
}

TEST(RepeatedEvents, FollowEachListedOneAndMayMoveWithAParameter) {
  expect_solution(
      {"hours = [0, 3, 9], mg = [1, nan, nan], more = [2, nan, nan], y = [0, 0, 0]", kDecaying,
       "events = [{ at = 'hours', state = 'c', add = 'mg', every = 'a', "
       "repeats = 'more' }]"},
      {0.5, 2},
      {0, std::exp(-1.5) + std::exp(-0.5), std::exp(-4.5) + std::exp(-3.5) + std::exp(-2.5)});
}

TEST(Ties, PutAnObservationBeforeOrAfterItsEvent) {
  const auto tied = [](const char* ties) {
    return OdeProblem{"hours = [1, 1, 1, 2], mg = [0, 1, 0, 0], y = [0, 0, 0, 0]", kDecaying,
                      fmt::format("ties = '{}'\nevents = [{{ at = 'hours', state = 'c', "
                                  "add = 'a * mg', every = 1, repeats = 1 }}]",
                                  ties)};
  };
  const double trough = 2 * std::exp(-0.5);  // an observation always precedes a repeat
  expect_solution(tied("observation_first"), {0.5, 2}, {0, 0, 0, trough});
  expect_solution(tied("event_first"), {0.5, 2}, {2, 2, 2, trough});
  expect_solution(tied("row_order"), {0.5, 2}, {0, 0, 2, trough});
}

TEST(CandidateEquations, ReplaceOrAddToTheSharedOnes) {
  const Problem problem = problem_from(
      OdeProblem{"hours = [2], y = [0]", "states.c = { initial = 'a', rate = '-k * c' }"}.toml() +
      "[candidates]\nshared = {}\nsecond.ode.states.c.rate = '-k * c^2'\n"
      "fed.ode.states = { b = { initial = 1, rate = 0 }, c.rate = 'b' }\n"
      "named.ode = 'normal(0, 1)'");
  expect_close(observed_centres(*problem.candidates[0], {0.5, 2}), {2 * std::exp(-1)}, 1e-6);
  expect_close(observed_centres(*problem.candidates[1], {0.5, 2}), {2.0 / 3}, 1e-6);
  expect_close(observed_centres(*problem.candidates[2], {0.5, 2}), {4}, 1e-6);
  EXPECT_THAT(problem.candidates[3]->target()->traits().names, testing::Contains("ode"));
}

TEST(OdeEvents, MistakesAreRefusedAtTheirPlace) {
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"steady = true", "'steady' must be a table"},
      {"steady = { om = 1 }", "'steady' sets 'om'"},
      {"states.d = { initial = 0, rate = 'ifelse(t >= hours, 1, 0)' }", "is the running time"},
      {"ties = 'first'", "row_order"},
      {"events = [{ state = 'c', add = 1 }]", "needs the key 'at'"},
      {"events = [{ when = 'c == 1', state = 'c', add = 1 }]", "step over"},
      {"events = [{ when = 'c', state = 'c', add = 1 }]", "must be a condition"},
      {"events = [{ when = 'k > 1', state = 'c', add = 1 }]", "never turns true"},
      {"events = [{ when = 'c > 1', at = 1, state = 'c', add = 1 }]", "cannot have 'at'"},
      {"events = [{ at = 0, state = 'c', add = 1, repeats = 2 }]", "needs 'every'"},
      {"events = [{ at = 0, state = 'c', add = 1, every = 0, repeats = 2 }]", "positive time"},
      {"events = [{ at = 0, state = 'c', add = 1, every = 1, repeats = 1.5 }]", "whole number"},
      {"events = [{ at = 0, state = 'c', add = 1, every = 1, repeats = 'k' }]", "on parameters"}};
  for (const auto& [keys, cause] : mistakes) {
    EXPECT_THAT(refusal_of(OdeProblem{"hours = [2], y = [0]", kDecaying, keys}.toml()),
                testing::AllOf(HasSubstr(cause), HasSubstr(":11:")));
  }
}

}  // namespace
}  // namespace retrodict::impl
