#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>

#include "retrodict/retrodict.h"

namespace retrodict {
namespace {

// y = (1, 3) = (a, 2a) + unit noise, with a ~ normal(0, 1): the posterior is normal(7/6, 1/√6).
constexpr double kMean = 7.0 / 6;
const double kLogEvidence =
    -std::log(2 * std::numbers::pi * std::sqrt(6.0)) - 0.5 * (10 - 49.0 / 6);

Problem line_problem(Simulator simulator) {
  simulator.inputs = {"a"};
  simulator.outputs = {{"mu", 2}};
  Problem problem;
  problem.data("y", {1, 3}).simulator(simulator).likelihood("y", "normal(mu, 1)");
  return problem.prior("a", family("normal", {0, 1}));
}

void line(std::span<const double> in, std::span<double> out) {
  out[0] = in[0];
  out[1] = 2 * in[0];
}

void line_batch(const Batch& batch) {
  for (size_t j = 0; j < batch.size; ++j) {
    batch.output(0)[j] = batch.input(0)[j];
    batch.output(1)[j] = 2 * batch.input(0)[j];
  }
  if (batch.jacobians.empty()) return;
  std::ranges::fill(batch.jacobian(0, 0), 1);
  std::ranges::fill(batch.jacobian(1, 0), 2);
}

void expect_truth(const Result& result, double log_evidence = kLogEvidence, double mean = kMean) {
  EXPECT_TRUE(result.reliable()) << result.text();
  const Estimate evidence = result.selected()->log_evidence;
  EXPECT_NEAR(evidence.value, log_evidence, 4.5 * evidence.error + 1e-9);
  EXPECT_NEAR(result.posterior("a").mean, mean, 4.5 * result.posterior("a").mcse + 1e-9);
}

std::string refusal(const Problem& problem) {
  try {
    run(problem);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Api, APointFunctionAndABatchFunctionGiveTheSameRightAnswer) {
  const Result by_point = run(line_problem({.function = line}), {.threads = 3});
  const Result by_batch = run(line_problem({.batch = line_batch}), {.threads = 1});
  expect_truth(by_point);
  EXPECT_EQ(by_point.draws("prior").values, by_batch.draws("prior").values);
}

TEST(Api, CodeAndTomlDescribeTheSameProblem) {
  Problem built;
  built.data("y", {1, 3}).set({"constants", "m"}, std::vector<Value>{{1, 0}, {2, 0}});
  built.model("mu", "m @ [a, 0]").likelihood("y", "normal(mu, 1)").derived("twice", "2 * a");
  built.candidate("free", {{"a", "normal(0, 1)"}}, 3).candidate("null", {{"a", 0}});
  const Problem parsed = Problem::from_toml(R"toml(
    data = { y = [1, 3] }
    constants = { m = [[1, 0], [2, 0]] }
    model = { mu = "m @ [a, 0]" }
    likelihood = { y = "normal(mu, 1)" }
    derived = { twice = "2 * a" }
    candidates = { free = { belief = 3, a = "normal(0, 1)" }, null = { a = 0 } })toml");
  const Result result = run(built);
  EXPECT_EQ(result.draws("free").values, run(parsed).draws("free").values);
  EXPECT_EQ(result.candidate("free").prior_belief, 0.75);
  const Draws draws = result.draws("free");
  EXPECT_EQ(draws["twice"][5], 2 * draws["a"][5]);
  EXPECT_THROW(result.candidate("fre"), std::out_of_range);
}

TEST(Api, TakesALogLikelihood) {
  Problem problem;
  problem.prior("a", "normal(0, 1)").log_likelihood({"a"}, [](auto a) {
    return -0.5 * (std::pow(1 - a[0], 2) + std::pow(3 - 2 * a[0], 2)) -
           std::log(2 * std::numbers::pi);
  });
  expect_truth(run(problem));
}

TEST(Api, UsesAJacobian) {
  std::atomic<size_t> calls = 0;
  const auto slopes = [&](auto /*in*/, auto out) { ++calls, out[0] = 1, out[1] = 2; };
  for (const Simulator& simulator : {Simulator{.function = line, .jacobian = slopes},
                                     Simulator{.batch = line_batch, .batch_has_jacobians = true}}) {
    const Estimate best =
        run(line_problem(simulator), {.method = "map"}).candidates()[0].optimum[0].second;
    EXPECT_NEAR(best.value, kMean, 1e-8);
    EXPECT_NEAR(best.error, 1 / std::sqrt(6.0), 1e-8);
  }
  EXPECT_GT(calls, 0);
}

TEST(Api, ADistributionInCodeEqualsTheBuiltInFamily) {
  const auto each = [](double (*function)(double)) {
    return [function](auto in, auto out) { std::ranges::transform(in, out.begin(), function); };
  };
  const Distribution exponential{.log_density = each([](double x) { return -x; }),
                                 .cdf = each([](double x) { return -std::expm1(-x); }),
                                 .quantile = each([](double p) { return -std::log1p(-p); }),
                                 .lower = 0};
  // The posterior is normal(6/5, 1/√5), cut at 0.
  const double sd = 1 / std::sqrt(5.0), z = 1.2 / sd, mass = 0.5 * std::erfc(-z / std::sqrt(2.0));
  const double root = std::sqrt(2 * std::numbers::pi);
  expect_truth(run(line_problem({.function = line}).prior("a", exponential)),
               std::log(sd * mass / root) - 0.5 * (10 - 7.2),
               1.2 + sd * std::exp(-z * z / 2) / root / mass);
}

TEST(Api, CountsAFailureAndLetsOtherExceptionsOut) {
  const auto failing = [](auto in, auto out) {
    if (in[0] < -1.5) throw EvaluationFailure("too far left");
    line(in, out);
  };
  const Result result = run(line_problem({.function = failing}));
  expect_truth(result);
  EXPECT_NE(result.summary_json().find("too far left"), std::string::npos);
  const auto broken = [](auto /*in*/, auto /*out*/) { throw std::domain_error("a bug"); };
  EXPECT_THROW(run(line_problem({.function = broken})), std::domain_error);
}

TEST(Api, AnInterruptedRunIsFlagged) {
  std::atomic<size_t> calls = 0;
  const auto counted = [&](auto in, auto out) { ++calls, line(in, out); };
  const Result result = run(line_problem({.function = counted}),
                            {.ess = 1e6, .interrupted = [&] { return calls > 5000; }});
  EXPECT_FALSE(result.reliable());
  EXPECT_EQ(result.evaluations(), calls);
}

TEST(Api, CallsAFunctionThatIsNotThreadSafeOneAtATime) {
  std::atomic<int> inside = 0, overlaps = 0;
  const auto lonely = [&](auto in, auto out) { overlaps += inside++, line(in, out), --inside; };
  run(line_problem({.function = lonely, .thread_safe = false}), {.threads = 4});
  EXPECT_EQ(overlaps, 0);
}

TEST(Api, ReusesStoredRunsOfTheSameIdentityOnly) {
  const std::filesystem::path folder = testing::TempDir() + "api-" + std::to_string(getpid());
  const auto runs = [&](const char* identity) {
    const Problem problem = line_problem({.function = line, .costly = true, .identity = identity});
    return run(problem, {.ess = 200, .store = folder}).evaluations();
  };
  EXPECT_GT(runs("one"), 0);
  EXPECT_EQ(runs("one"), 0);
  EXPECT_GT(runs("two"), 0);
  EXPECT_GT(runs(""), 0);
  EXPECT_GT(runs(""), 0);
  std::filesystem::remove_all(folder);
}

TEST(Api, PointwiseLogLikelihoodsAddUpToTheWhole) {
  const Result result = run(line_problem({.function = line}));
  const std::vector<double> whole = result.draws("prior").log_likelihood;
  const std::vector<double> terms = result.pointwise("prior").at(0).log_likelihood;
  ASSERT_EQ(terms.size(), 2 * whole.size());
  for (size_t j = 0; j < whole.size(); ++j)
    ASSERT_NEAR(terms[j] + terms[whole.size() + j], whole[j], 1e-9);
}

TEST(Api, ChangingACopyLeavesTheOriginal) {
  const Problem original = line_problem({.function = line});
  EXPECT_TRUE(refusal(Problem(original).prior("a", "norml(0, 1)")).starts_with("prior.a:1:1: "));
  EXPECT_EQ(refusal(original), "");
}

}  // namespace
}  // namespace retrodict
