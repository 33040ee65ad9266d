#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "core/linalg.h"
#include "field/dense.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

const std::string kPlane = "model.points = 'grid(linspace(0, 17, 18), linspace(0, 12, 13))'\n";
const std::string kSensors = R"toml(
  data = { cell = [1, 20, 21, 100, 170, 234], y = [0.3, 1.1, 1.4, -0.8, 0.2, 2.0] }
  derived.probe = "f[60]"
  )toml" + kPlane;
const Indices kCells{0, 19, 20, 99, 169, 233};
const Vector kReadings{0.3, 1.1, 1.4, -0.8, 0.2, 2.0};

/// Among the sensors, whose noise it includes.
Matrix sensor_covariance(double sd, double length, double noise) {
  return dense_covariance({{{Correlation::matern32, sd * sd, {length, length}}}, noise * noise},
                          lattice_points({18, 13}).columns(kCells));
}

double bell(double x, double sd) {
  return std::exp(-0.5 * x * x / (sd * sd)) / (sd * std::sqrt(2 * std::numbers::pi));
}

/// Of a function of z, under a standard normal.
double expectation(const std::function<double(double)>& function) {
  double total = 0;
  for (int k = -140; k <= 140; ++k) total += 0.05 * bell(0.05 * k, 1) * function(0.05 * k);
  return total;
}

bool warns(const Result& result, const std::string& code) {
  return std::ranges::count(result.warnings, code, &Warning::code) > 0;
}

void expect_evidence(const Result& result, double exact) {
  EXPECT_TRUE(result.reliable());
  const auto [value, error] = result.candidates[0].log_evidence;
  EXPECT_NEAR(value, exact, 4.5 * error + 1e-9);
}

std::string run_refusal(const std::string& toml, const RunOptions& options = {}) {
  try {
    result_from(toml, options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(LinearFields, AreExact) {
  const Result result = result_from(kSensors + R"toml(
    likelihood.y = "normal(f[cell], 0.2)"
    prior.f = "multi_normal(0.5, matern32(points, 1.3, 4))")toml");
  const Vector gaps = kReadings - Vector(6, 0.5);
  const Matrix data = sensor_covariance(1.3, 4, 0.2), lower = cholesky(data).value();
  expect_evidence(result, log_normal_density(gaps, data));
  const Matrix cross =
      dense_covariance({{{Correlation::matern32, 1.69, {4, 4}}}}, lattice_points({18, 13}))
          .columns(kCells);
  const Vector mean = Vector(234, 0.5) + cross * solve_cholesky(lower, gaps);
  const double sd =
      std::sqrt(1.69 - std::pow(norm(solve_lower(lower, transpose(cross).column(59))), 2));
  const VectorSummary& field = result.candidates[0].vectors.at(0);
  EXPECT_LT(largest_gap(field.mean, mean), 1e-10);
  EXPECT_NEAR(field.sd[59], sd, 1e-10);
  const Quantity& probe = quantity(result.posterior, "probe");
  EXPECT_NEAR(probe.mean, mean[59], 4.5 * probe.mcse);
  EXPECT_NEAR(probe.sd, sd, 4.5 * probe.mcse);
}

TEST(LinearFields, LeaveOutMissingReadingsAndTakeNoiseForEachRow) {
  const Result result = result_from(kPlane + R"toml(
    data = { cell = [1, 20, 7], y = [0.3, 1.1, nan], error = [0.1, 0.4, 1] }
    likelihood.y = "normal(2 * f[cell] + 1, error)"
    prior.f = "multi_normal(0, matern32(points, 1, 4))")toml");
  const double shared = 4 * sensor_covariance(1, 4, 0)(0, 1);
  expect_evidence(result, log_normal_density({-0.7, 0.1}, {2, 2, {4.01, shared, shared, 4.16}}));
}

TEST(LinearFields, TakeAnUnknownLevelInTheKernelOrAsAParameter) {
  const double exact =
      log_normal_density(kReadings, sensor_covariance(1, 4, 0.2) + Matrix(6, 6, 4));
  for (const char* prior :
       {"prior.f = 'multi_normal(0, matern32(points, 1, 4) + 4)'",
        "prior = { level = 'normal(0, 2)', f = 'multi_normal(level, matern32(points, 1, 4))' }"}) {
    const Result result = result_from(kSensors + "likelihood.y = 'normal(f[cell], 0.2)'\n" + prior,
                                      {.tolerance = 0.03, .ess = 300});
    expect_evidence(result, exact);
  }
}

TEST(LinearFields, PredictWithTheErrorOfTheirDraws) {
  const Result result = result_from(kSensors + R"toml(
    likelihood.y = "normal(f[cell], 0.2)"
    predict.cell = [60]
    prior.f = "multi_normal(0, matern32(points, 1, 4))")toml");
  const Quantity& predicted = result.candidates[0].predictions.at(0);
  EXPECT_LT(predicted.mcse, predicted.sd / 20);
  EXPECT_NEAR(predicted.mean, result.candidates[0].vectors.at(0).mean[59], 4.5 * predicted.mcse);
}

TEST(LinearFields, TakeARandomLength) {
  const Result result = result_from(kSensors + R"toml(
    likelihood.y = "normal(f[cell], 0.2)"
    prior = { length = "lognormal(1, 0.7)", f = "multi_normal(0, matern32(points, 1, length))" })toml",
                                    {.tolerance = 0.03, .ess = 300});
  const auto likelihood = [](double z) {
    return std::exp(
        log_normal_density(kReadings, sensor_covariance(1, std::exp(1 + 0.7 * z), 0.2)));
  };
  const double evidence = expectation(likelihood);
  expect_evidence(result, std::log(evidence));
  const Quantity& length = quantity(result.posterior, "length");
  EXPECT_NEAR(length.mean, expectation([&](double z) {
                             return std::exp(1 + 0.7 * z) * likelihood(z);
                           }) / evidence,
              4.5 * length.mcse);
}

// With y = B f + noise, B = 0.8 I and Q = s I, each reading is N(0, 0.64 / s + 0.04).
TEST(LinearFields, TuneTheStrengthOfAPrecision) {
  const Vector seen = Random(1).normals(225);
  const Result result = result_from(fmt::format("data.y = [{}]", fmt::join(seen, ",")) + R"toml(
    likelihood.y = "normal(kron(0.4 * identity(15), 2 * identity(15)) @ f, 0.2)"
    prior = { s = { tune = [0.01, 100] }, f = "multi_normal_precision(0, s * identity(225))" })toml");
  const double variance = dot(seen, seen) / 225;
  EXPECT_NEAR(result.candidates[0].tuned[0].second * (variance - 0.04), 0.64, 0.002);
  EXPECT_NEAR(result.candidates[0].log_evidence.value,
              -112.5 * (1 + std::log(2 * std::numbers::pi * variance)), 0.001);
}

/// Counts of 0, 1 and 2 in turn, each with an element of its own.
std::string counts_problem(size_t size, const std::string& more) {
  Indices counts;
  for (size_t i = 0; i < size; ++i) counts.push_back(i % 3);
  return fmt::format(
      "data.y = [{}]\nlikelihood.y = 'poisson(exp(f))'\n{}\n"
      "derived.average = 'mean(f)'\n"
      "prior.f = 'multi_normal_precision(level, 2 * identity({}))'",
      fmt::join(counts, ","), more, size);
}

struct ThreeCounts {
  double log_evidence = 0, mean = 0;
  explicit ThreeCounts(double level) {
    for (int y = 0; y < 3; ++y) {
      const auto f = [&](double z) { return level + z / std::sqrt(2); };
      const auto mass = [&](double z) {
        return std::exp(y * f(z) - std::exp(f(z))) / std::max(y, 1);
      };
      const double evidence = expectation(mass);
      log_evidence += std::log(evidence);
      mean += expectation([&](double z) { return f(z) * mass(z); }) / evidence / 3;
    }
  }
};

TEST(NonlinearFields, AreCorrectedToTheTrueEvidence) {
  const Result result =
      result_from(counts_problem(600, "prior.level = 0"), {.tolerance = 0.05, .ess = 100});
  const ThreeCounts exact(0);
  expect_evidence(result, 200 * exact.log_evidence);
  const Quantity& average = quantity(result.posterior, "average");
  EXPECT_NEAR(average.mean, exact.mean, 4.5 * average.mcse);
}

TEST(NonlinearFields, TakeOtherParameters) {
  const Result result = result_from(counts_problem(210, "prior.level = 'normal(0, 0.2)'"),
                                    {.tolerance = 0.07, .ess = 100});
  const double evidence =
      expectation([](double z) { return std::exp(70 * ThreeCounts(0.2 * z).log_evidence); });
  expect_evidence(result, std::log(evidence));
}

// Laplace's evidence falls ever further short as the scale grows, and so hides its upper tail.
TEST(NonlinearFields, KeepTheTailOfAScaleThatLaplaceLoses) {
  Indices outcomes(20);
  std::fill_n(outcomes.begin(), 12, 1);
  const Result result = result_from(fmt::format("data.y = [{}]", fmt::join(outcomes, ",")) + R"toml(
    likelihood.y = "bernoulli(inv_logit(f[1:20]))"
    prior = { u = "lognormal(0, 1)", f = "multi_normal_precision(1, identity(210) / u^2)" })toml",
                                    {.tolerance = 0.1, .ess = 200});
  const auto likelihood = [](double log_scale) {
    const double p =
        expectation([&](double z) { return 1 / (1 + std::exp(-1 - std::exp(log_scale) * z)); });
    return std::pow(p, 12) * std::pow(1 - p, 8);
  };
  const double evidence = expectation(likelihood);
  expect_evidence(result, std::log(evidence));
  const Quantity& scale = quantity(result.posterior, "u");
  EXPECT_NEAR(scale.mean,
              expectation([&](double z) { return std::exp(z) * likelihood(z); }) / evidence,
              4.5 * scale.mcse);
}

TEST(NonlinearFields, GiveOnlyAnApproximateEvidenceOnASmallBudget) {
  const Result result =
      result_from(counts_problem(600, "prior.level = 0"), {.max_evaluations = 200});
  EXPECT_TRUE(warns(result, "field-unverified"));
  EXPECT_FALSE(result.reliable());
  EXPECT_TRUE(std::isnan(result.candidates[0].log_evidence.value));
  double laplace = -std::log(2);
  for (int y = 0; y < 3; ++y) {
    double f = 0;
    for (int step = 0; step < 20; ++step) f += (y - std::exp(f) - 2 * f) / (std::exp(f) + 2);
    laplace += y * f - std::exp(f) - f * f - 0.5 * std::log1p(std::exp(f) / 2);
  }
  EXPECT_NEAR(result.candidates[0].approximate_log_evidence, 200 * laplace, 0.1);
  EXPECT_LE(result.evaluations.model, 200);
}

TEST(NonlinearFields, AreTheSameAtAnyThreadCount) {
  const auto solved = [](size_t threads) {
    return result_from(kSensors + R"toml(
      likelihood.y = "normal(sinh(f[cell]), 0.5)"
      prior.f = "multi_normal(0, matern12(points, 1, 4))")toml",
                       {.tolerance = 0.1, .ess = 100, .threads = threads})
        .candidates[0];
  };
  const CandidateResult one = solved(1), three = solved(3);
  EXPECT_EQ(one.log_evidence.value, three.log_evidence.value);
  EXPECT_EQ(one.vectors.at(0).mean, three.vectors.at(0).mean);
}

TEST(NonlinearFields, AreFlaggedWhereTheSignIsUnknown) {
  for (const char* mean : {"0", "0.1"}) {
    const Result result =
        result_from(kPlane + fmt::format("data.y = 4\nlikelihood.y = 'normal(f[9]^2, 0.3)'\n"
                                         "prior.f = 'multi_normal({}, matern32(points, 1, 4))'",
                                         mean),
                    {.tolerance = 0.1, .ess = 100, .max_evaluations = 4000});
    EXPECT_FALSE(result.reliable()) << mean;
  }
}

/// One reading of exp(f) in a field that is large enough for every method to take it as one.
const std::string kOneReading = R"toml(
  data.y = 2
  likelihood.y = "normal(exp(f[500]), 0.5)"
  derived.seen = "f[500]"
  prior.f = "multi_normal(0, matern32(grid(linspace(0, 1, 32), linspace(0, 1, 32)), 0.5, 0.02))")toml";

TEST(NonlinearFields, AreSampledByChains) {
  const auto likelihood = [](double z) { return bell(2 - std::exp(0.5 * z), 0.5); };
  const double exact =
      expectation([&](double z) { return 0.5 * z * likelihood(z); }) / expectation(likelihood);
  for (const std::string method : {"pcn", "nuts"}) {
    const Result result =
        result_from(kOneReading, {.method = method, .ess = 100, .max_evaluations = 5000});
    EXPECT_EQ(result.candidates[0].route, "field " + method);
    const Quantity& seen = quantity(result.posterior, "seen");
    EXPECT_NEAR(seen.mean, exact, 4.5 * seen.mcse) << method;
  }
}

TEST(NonlinearFields, HaveAMode) {
  const Result result = result_from(kOneReading, {.method = "map"});
  const double f = result.candidates[0].vectors.at(0).mean[499];
  EXPECT_NEAR((2 - std::exp(f)) * std::exp(f), f, 1e-3);
}

TEST(FieldEnsembles, NeedFarFewerMembersThanUnknownsAndAreFlagged) {
  for (const std::string method : {"es-mda", "eki"}) {
    const Result result = result_from(R"toml(
      data.y = 2
      likelihood.y = "normal(f[500], 0.5)"
      prior.f = "multi_normal(0, matern32(linspace(0, 1, 1024), 1, 0.01))")toml",
                                      {.method = method});
    EXPECT_TRUE(warns(result, "field-unverified"));
    const VectorSummary& field = result.candidates[0].vectors.at(0);
    // The posterior there is N(1.6, 0.2), and 100 members fix its mean to about 0.07.
    EXPECT_NEAR(field.mean[499], 1.6, 4.5 * 0.07) << method;
    EXPECT_NEAR(field.sd[499], std::sqrt(0.2), 4.5 * 0.032) << method;
  }
}

TEST(FieldLimits, AreNamed) {
  const std::string data = "data.y = 1\nlikelihood.y = 'normal(f[1], 1)'\n";
  for (const auto& [law, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"multi_normal(0, rbf(linspace(0, 1, 2000001), 1, 1))", "2000000"},
           {"multi_normal(0, rbf(exp(linspace(0, 9, 20001)), 1, 1))", "no regular grid"},
           {"multi_normal(0, exp(rbf(linspace(0, 1, 9000), 1, 1)))", "limit on size"},
           {"multi_normal(0, rbf(linspace(0, 1, 9000), 1, 0))", "positive definite"},
           {"multi_normal_precision(0, -identity(9000))", "positive definite"},
           {"multi_normal_precision(0, kron(identity(300), [1, 2]))", "two matrices"},
           {"multi_normal_precision(0, kron(identity(9000), identity(9000)))", "limit on size"}}) {
    EXPECT_THAT(run_refusal(data + "prior.f = '" + law + "'"), HasSubstr(message)) << law;
  }
  EXPECT_THAT(
      run_refusal(data + "prior.f = { dist = 'cauchy(0, 1)', size = 5001 }", {.method = "laplace"}),
      HasSubstr("the limit is 5000"));
}

}  // namespace
}  // namespace retrodict::impl
