// The stages after a run obey its limits. Nothing here is timed: the tests count model runs.

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "auto/planner.h"
#include "checks/conflict.h"
#include "checks/improper.h"
#include "core/grace.h"
#include "report/plot_data/gather.h"
#include "report/report.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

/// Gives back its input. Like an ODE, it is not costly, so it is run again for summaries.
struct CountedModel final : ForwardModel {
  ForwardTraits traits() const override { return {.inputs = 1, .outputs = 1, .nanoseconds = 100}; }
  ForwardAnswer run(const Matrix& inputs, bool /*jacobians*/, Budget& /*budget*/) override {
    if (interrupted) throw Stopped(Stopped::Reason::interrupt);
    runs += inputs.cols();
    return {inputs};
  }
  std::atomic<size_t> runs = 0;
  bool interrupted = false;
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

TEST_F(AfterARun, AnInterruptionInsideTheModelLeavesNoHalfDoneWork) {
  impl::Run run = run_with("'normal(0, 1)'");
  model_->interrupted = true;
  EXPECT_EQ(conflict_warning(run.problem, run.result, Budget()).value().code, "cut-short");
  EXPECT_TRUE(gather_plot_data_in_time(run.problem, Budget(), run.result).fits.empty());
  EXPECT_EQ(run.result.warnings.at(0).code, "cut-short");
  EXPECT_THROW(run.problem.candidates[0]->stored_log_likelihood(Matrix(1, 3)), Stopped);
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

std::string gaussian_process(size_t points, const std::string& rest) {
  std::string places = "0";
  for (size_t i = 1; i < points; ++i) places += ", " + std::to_string(i);
  return "data.x = [" + places + "]\nmodel.y = 'sin(x)'\n" + rest;
}

TEST(LongSteps, TheCurvatureAtOnePointCanBeStopped) {
  size_t polls = 0;
  const auto budget = std::make_shared<Budget>(Budget::Limits{.interrupted = [&] {
    return polls > 0 && ++polls > 4;  // the first two come before the point is begun
  }});
  const TargetPtr target = target_from(gaussian_process(150, R"toml(
    likelihood.y = "normal(f, 0.3)"
    prior = { f = "multi_normal(0 * x, matern32(x, 1, length))", length = "lognormal(0, 1)" })toml"),
                                       {.budget = budget});
  const Matrix point = Matrix::repeat(target->traits().centre);
  polls = 1;
  EXPECT_THROW(target->linearise(point), Stopped);
}

TEST(LongSteps, AStoppedRunDrawsFewerLinearParametersBack) {
  bool solved = false;
  size_t polls = 0;
  const Problem problem = problem_from(gaussian_process(600, R"toml(
    likelihood.y = "multi_normal(mu, rbf(x, 1, 2) + diag(0.1 + 0 * x))"
    prior.mu = "normal(0, 1)")toml"));
  Budget budget({.interrupted = [&] { return solved && ++polls > 1; },
                 .on_decision =
                     [&](const std::string& line) {
                       solved = solved || line.find("route: exact") != line.npos;
                     }});
  const Inference found =
      run_auto(problem.candidates, {.budget = budget, .random = Random(1)}, {}).inferences[0];
  EXPECT_EQ(found.warnings.at(0).code, "interrupted");
  EXPECT_TRUE(found.log_evidence);
  EXPECT_THAT(found.sample.parameters.cols(), testing::AllOf(testing::Gt(0), testing::Lt(10'000)));
  EXPECT_EQ(found.sample.log_likelihood.size(), found.sample.parameters.cols());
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
