#include <cmath>
#include <numeric>

#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

using Command = SimulatorTest;

const std::string kPersistent = R"("persistent": true)";

Vector counting(size_t count) {
  Vector values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

TEST_F(Command, NumbersMakeTheRoundTripExactly) {
  const Vector xs = {0.1, -1.0 / 3, 1e-300, 5e-324, 1.7976931348623157e308, 3, 1e22};
  setup.workers = 3;
  EXPECT_EQ(run(*script("take; give $x"), xs).outputs.values(), xs);
  EXPECT_EQ(run(*script("while take; do give $x; done", kPersistent), xs).outputs.values(), xs);
}

TEST_F(Command, RequestNamesScalarsAndVectors) {
  setup.inputs = {{"k", 1, true}, {"θ", 2}, {"one", 1}};
  script("cat >request; give 1")->run(Matrix(4, 1, {0.5, 1, 2.5, 3}), false, budget);
  EXPECT_EQ(read("request"), "{\"k\": 0.5, \"θ\": [1.0, 2.5], \"one\": [3.0]}\n");
}

TEST_F(Command, WordsReachTheProgramWithNoShellBetween) {
  write("echo.sh", R"(printf '%s|' "$@" >words; echo '{"g": 1}')");
  run(*model(R"~("command": ["sh", "echo.sh", "$(a); b *", "", "--x={{x}}", "{{y}}"])~"), {2});
  EXPECT_EQ(read("words"), "$(a); b *||--x=2.0|{{y}}|");
}

TEST_F(Command, OneShotAnswerIsFoundAmongOtherOutput) {
  const auto chatty = script(R"(printf 'Solver {v2}\n{\n  "g": [1.5D+01]\r\n}\nDone\n')");
  EXPECT_EQ(run(*chatty, {1}).outputs(0, 0), 15);
}

TEST_F(Command, InfinitiesAndSomeNaNsAreAnswers) {
  setup.outputs = {{"g", 4}};
  const Matrix g = run(*script("give '[-Infinity, inf], [nan, null]'"), {1}).outputs;
  EXPECT_EQ(g.row_block(0, 2).values(), (Vector{-kInfinity, kInfinity}));
  EXPECT_TRUE(std::isnan(g(2, 0)) && std::isnan(g(3, 0)));
}

TEST_F(Command, EachFaultIsNamed) {
  const std::pair<std::string, std::string> faults[] = {
      {"echo a >&2; printf 'no \\033[1mmesh\\377\\n' >&2; exit 7", "status 7: a | no  [1mmesh�"},
      {"echo STOP 3; exit 3", "status 3: STOP 3"},
      {"kill -SEGV $$", "signal 11"},
      {"true", "no answer"},
      {"echo 1 2", "'1 2' in place of a JSON object"},
      {"give 1,2", "'g' has length 2, but `outputs` says 1"},
      {"give NaN", "is NaN"},
      {R"(give '"a"')", "not made of numbers"},
      {R"(echo '{"G": 1}')", "lacks 'g'"},
      {R"(echo '{"error": "diverged"}')", "reported an error: diverged"}};
  for (const auto& [body, cause] : faults) EXPECT_TRUE(mentions(failure_of(*script(body)), cause));
}

TEST_F(Command, NonFiniteInputFailsWithoutARun) {
  EXPECT_TRUE(mentions(failure_of(*script("take; give 1"), kInfinity), "input"));
  EXPECT_EQ(calls(), 0);
}

TEST_F(Command, LargeRequestsAndAnswersDoNotDeadlock) {
  setup.inputs = setup.outputs = {{"v", 50'000}};
  const Matrix point(50'000, 1, counting(50'000));
  EXPECT_EQ(model(R"("command": "cat")")->run(point, false, budget).outputs, point);
  setup.outputs = {{"g", 1}};
  EXPECT_EQ(script("give 4")->run(point, false, budget).outputs(0, 0), 4);  // it reads nothing
}

TEST_F(Command, TimeOutEndsAGroupThatIgnoresTermination) {
  const auto stubborn = script("trap '' TERM; sleep 300 & echo $! >pid; wait", R"("timeout": 0.5)");
  EXPECT_TRUE(mentions(failure_of(*stubborn), "timed out after 0.5 s"));
  EXPECT_TRUE(has_ended("pid"));
}

TEST_F(Command, TimeOutEndsASolverInAnotherGroupOrSession) {
  write("solver.sh", "trap '' TERM; echo $$ >pid; exec sleep 300");
  for (const std::string launcher : {"timeout 300", "setsid -w", "timeout 300 setsid -w"}) {
    EXPECT_NE(failure_of(*script(launcher + " sh solver.sh; give 1", R"("timeout": 1)")), "");
    EXPECT_TRUE(has_ended("pid")) << launcher;
  }
}

TEST_F(Command, ChildThatHoldsThePipeStallsNothing) {
  EXPECT_EQ(run(*script("sleep 300 & echo $! >pid; give 2"), {1}).outputs(0, 0), 2);
  EXPECT_TRUE(has_ended("pid"));
}

TEST_F(Command, InterruptEndsTheRunAndCountsWhatFinished) {
  Budget stopping({.interrupted = [&] { return !read("pid").empty(); }});
  const auto slow = script("take; [ $x = 3.0 ] && { sleep 300 & echo $! >pid; wait; }; give $x");
  EXPECT_THROW(slow->run(Matrix(1, 5, counting(5)), false, stopping), Stopped);
  EXPECT_EQ(stopping.evaluations().model, 2);
  EXPECT_TRUE(has_ended("pid"));
  EXPECT_EQ(slow->recall(Matrix(1, 1, 2.0))(0, 0), 2);
  EXPECT_TRUE(std::isnan(slow->recall(Matrix(1, 1, 3.0))(0, 0)));
}

TEST_F(Command, RunEndedFromOutsideIsTriedAgain) {
  EXPECT_EQ(failure_of(*script("take; [ -e once ] || { : >once; kill -KILL $$; }; give 1")), "");
}

TEST_F(Command, PersistentProgramStartsOnceAndAgainAfterACrash) {
  const auto resident =
      script("echo >>starts; while take; do [ $x = 3.0 ] && exit 2; give $x; done", kPersistent);
  run(*resident, {1, 2});
  EXPECT_EQ(read("starts"), "\n");
  const ForwardAnswer answer = run(*resident, {3, 4});
  ASSERT_EQ(answer.failures.size(), 1);
  EXPECT_EQ(answer.failures[0].first, 0);
  EXPECT_EQ(answer.outputs(0, 1), 4);
}

TEST_F(Command, PersistentProgramThatWearsOutFailsNoPoint) {
  EXPECT_EQ(run(*script("take; give $x; take; exit 1", kPersistent), {1, 2, 3}).outputs.values(),
            counting(3));
}

TEST_F(Command, LoadingDoesNotCountAgainstTheTimeOut) {
  EXPECT_EQ(failure_of(*script("sleep 0.7; take; give 1", kPersistent + R"(, "timeout": 0.5)")),
            "");
}

TEST_F(Command, SecondLineFromAPersistentProgramStopsTheRun) {
  const auto twice = script(R"(while take; do printf '{"g": 1}\n{"g": 2}\n'; done)", kPersistent);
  EXPECT_TRUE(mentions(thrown_by([&] { run(*twice, {1, 2}); }), "more than one line"));
}

TEST_F(Command, FailingEverywhereStopsEarlyWithTheCause) {
  setup.workers = 4;
  const auto broken = script("take; echo no licence >&2; exit 1");
  EXPECT_TRUE(mentions(thrown_by([&] { run(*broken, counting(5000)); }), "no licence"));
  EXPECT_EQ(calls(), 96);
}

TEST_F(Command, HangingEverywhereCostsOneRoundOfTimeOuts) {
  setup.workers = 8;
  const auto hanging = script("take; exec sleep 300", R"("timeout": 0.3)");
  EXPECT_TRUE(mentions(thrown_by([&] { run(*hanging, counting(5000)); }), "timed out"));
  EXPECT_LE(calls(), 8);
}

TEST_F(Command, QuickFailuresDoNotOutvoteASlowAnswer) {
  setup.workers = 2;
  const auto picky = script(
      "take; [ $x = 1.0 ] || exit 1; "
      "while [ $(wc -l <calls) -lt 90 ]; do sleep 0.05; done; sleep 0.2; give 1");
  EXPECT_EQ(run(*picky, counting(120)).failures.size(), 119);
}

TEST_F(Command, SlowPointHoldsNoOtherBack) {
  setup.workers = 2;
  const auto uneven =
      script("take; while [ $x = 1.0 ] && [ $(wc -l <calls) -lt 9 ]; do sleep 0.02; done; give $x",
             R"("timeout": 20)");
  EXPECT_EQ(run(*uneven, counting(9)).outputs.values(), counting(9));
}

TEST_F(Command, BadTablesAreRefusedBeforeAnythingRuns) {
  write("plain", "text");
  const std::pair<std::string, std::string> tables[] = {
      {R"("command": ["no-such-program"])", "cannot find the program 'no-such-program'"},
      {R"("command": "sh model.sh")", "list each word apart"},
      {R"("command": "./plain")", "not executable"},
      {R"("command": [])", "must name a program"},
      {R"("comand": "sh")", "did you mean 'command'"},
      {R"("command": "sh", "url": "http://localhost:1")", "exactly one of"},
      {R"("command": "sh", "timeout": 0)", "positive"},
      {R"("command": "sh", "persistant": true)", "did you mean 'persistent'"},
      {R"("command": "sh", "persistent": true, "templates": [])", "JSON only"},
      {R"("command": "sh", "request_id": "id")", "persistent = true"},
      {R"("command": "sh", "persistent": true, "request_id": true)", "name of a key"},
      {R"("command": "sh", "persistent": true, "request_id": "x")", "another meaning"},
      {R"("url": "http://localhost:1", "config": "[1]")", "JSON object"},
      {R"("command": "sh", "read": {"g": "out.txt"})", "overwrite each other"},
      {R"("command": "sh", "templates": [], "read": {"g": "../out"})", "overwrite each other"},
      {R"("command": "sh", "templates": "plain", "read": {"g": "-"})", "no template holds {{x}}"},
      {R"("command": "sh", "templates": "absent")", "cannot read the template"},
      {R"("command": "sh", "templates": [], "files": ".")", "holds the folder"},
      {R"("command": "sh", "files": "absent")", "cannot find 'absent'"},
      {R"("url": "localhost:4242")", "http://host:port"},
      {R"("url": "http://localhost:99999999999")", "http://host:port"},
      {R"("library": "absent.so")", "cannot find the library"}};
  for (const auto& table : tables) {
    EXPECT_TRUE(mentions(thrown_by([&] { model(table.first); }), table.second));
  }
  EXPECT_FALSE(std::filesystem::exists(setup.results));
}

}  // namespace
}  // namespace retrodict::impl
