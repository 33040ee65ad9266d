// The stages after a run obey its limits. Nothing here is timed: the tests count model runs.

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "checks/conflict.h"
#include "checks/improper.h"
#include "core/grace.h"
#include "report/report.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

/// Gives back its input. Like an ODE, it is not costly, so it is run again for summaries.
struct CountedModel final : ForwardModel {
  ForwardTraits traits() const override { return {.inputs = 1, .outputs = 1, .nanoseconds = 100}; }
  ForwardAnswer run(const Matrix& inputs, bool /*jacobians*/, Budget& /*budget*/) override {
    runs += inputs.cols();
    return {inputs};
  }
  std::atomic<size_t> runs = 0;
};

class AfterARun : public testing::Test {
 protected:
  impl::Run run_with(const std::string& prior) {
    Description description = parse_description(R"toml(
      data.y = 0.5
      simulator = { inputs = ["a"], outputs = { f = 1 } }
      likelihood.y = "normal(f, 1)"
      derived.twice = "2 * f"
      prior.a = )toml" + prior,
                                                "test.toml", ".");
    description.make_model = [this](const SimulatorSetup&) { return model_; };
    impl::Run run = run_problem(description, {.tolerance = 0.05, .threads = 1});
    model_->runs = 0;
    return run;
  }

  const std::shared_ptr<CountedModel> model_ = std::make_shared<CountedModel>();
  const Budget stopped_{{.interrupted = [] { return true; }}};
};

TEST_F(AfterARun, TheConflictCheckSolvesAFewTimes) {
  const impl::Run run = run_with("'normal(0, 1)'");
  EXPECT_FALSE(conflict_warning(run.problem, run.result, Budget()));
  EXPECT_LE(model_->runs, 16);
}

TEST_F(AfterARun, WithNothingRandomItSolvesOnceForEachOfItsTwoSteps) {
  const impl::Run run = run_with("0.4");
  EXPECT_FALSE(conflict_warning(run.problem, run.result, Budget()));
  EXPECT_LE(model_->runs, 2);
}

TEST_F(AfterARun, AStoppedConflictCheckSaysSo) {
  const impl::Run run = run_with("'normal(0, 1)'");
  EXPECT_EQ(conflict_warning(run.problem, run.result, stopped_).value().code, "cut-short");
  EXPECT_EQ(model_->runs, 0);
}

TEST_F(AfterARun, AStoppedCheckForAnImproperPosteriorFlags) {
  const impl::Run run = run_with("'flat()'");
  const Diagnostic found =
      improper_warning(*run.problem.candidates[0], run.result, false, stopped_).value();
  EXPECT_EQ(found.code, "cut-short");
  EXPECT_TRUE(found.flags);
  EXPECT_EQ(model_->runs, 0);
}

TEST_F(AfterARun, DerivedQuantitiesKeepThePointsThatWereDone) {
  const impl::Run run = run_with("'normal(0, 1)'");
  const Budget limit({.interrupted = [&] { return model_->runs > 0; }});
  const Matrix points = Random(1).normals(1, 1000);
  const Matrix values =
      run.problem.candidates[0]->quantities(points, Quantities::brief, &limit).values;
  ASSERT_EQ(values.cols(), model_->runs);
  EXPECT_LT(values.cols(), 20);
  for (size_t p = 0; p < values.cols(); ++p) EXPECT_EQ(values(1, p), 2 * points(0, p));
}

TEST(Grace, PassesOnWhyTheRunStoppedOnceItsTimeIsUp) {
  const Budget running, late({.seconds = -1}), spent({.evaluations = 0});
  EXPECT_NO_THROW(Grace(running, 0).limit().require(0));
  EXPECT_NO_THROW(Grace(spent, 0).limit().require(0));
  EXPECT_NO_THROW(Grace(late, 1e6).limit().require(0));
  EXPECT_THAT([&] { Grace(late, 0).limit().require(0); },
              testing::Throws<Stopped>(testing::Field(&Stopped::reason, Stopped::Reason::time)));
}

TEST(Loading, ARunThatIsStoppedDuringALongLoadStillHasAResult) {
  Description description = parse_description(R"toml(
    data.y = 0.5
    simulator = { inputs = ["a"], outputs = { f = 1 } }
    likelihood.y = "normal(f, 1)"
    prior = { a = "normal(0, s)", s = { each = [1, 2] } })toml",
                                              "test.toml", ".");
  description.make_model = [](const SimulatorSetup&) {
    std::this_thread::sleep_for(std::chrono::seconds(1));  // outlasts the load's grace
    return std::make_shared<CountedModel>();
  };
  const impl::Run run = run_problem(description, {.interrupted = [] { return true; }});
  EXPECT_TRUE(run.problem.candidates.empty());
  EXPECT_EQ(run.result.warnings.at(0).code, "interrupted");
  EXPECT_FALSE(run.result.reliable());
  EXPECT_THAT(summary_json(run.result), testing::HasSubstr("prior(s=2)"));
  EXPECT_THAT(report_html(run.result, run.plot_data.value()), testing::HasSubstr("interrupted"));
}

}  // namespace
}  // namespace retrodict::impl
