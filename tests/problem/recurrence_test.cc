#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

using ::testing::HasSubstr;

/// `formula` at the parameters, which come first among the quantities.
Vector derived_at(const std::string& toml, const std::string& formula, const Vector& parameters) {
  const Vector all = problem_from("derived.wanted = '" + formula + "'\n" + toml)
                         .candidates[0]
                         ->quantities(Matrix::repeat(parameters))
                         .values.values();
  return {all.begin() + parameters.size(), all.end()};
}

std::string stepping(const std::string& next, const std::string& more = "") {
  return R"toml(
    data = { y = [1, 3, 2, 5], x = [1, 2, 4, 9], unit = ["b", "a", "b", "a"], X = [[1, 2], [3, 4], [5, 6], [7, 8]] }
    likelihood.y = "normal(s, 1)"
    prior = { a = "flat()", u = { dist = "flat()", by = "unit" } }
    recurrence.states.s = { initial = "a", next = ")toml" +
         next + "\" }\n" + more;
}

TEST(Recurrence, SeesOneRowAndTakesSumsFromWholeColumns) {
  const Vector at{0.5, 10, 20};
  for (const auto& [next, expected] : std::vector<std::pair<std::string, Vector>>{
           {"s + x", {0.5, 1.5, 3.5, 7.5}},
           {"a * s + y", {0.5, 1.25, 3.625, 3.8125}},
           {"2", {0.5, 2, 2, 2}},
           {"x - mean(x)", {0.5, -3, -2, 0}},
           {"centred", {0.5, -3, -2, 0}},
           {"cumsum(x) + x[4]", {0.5, 10, 12, 16}},
           {"u[unit]", {0.5, 10, 20, 10}},
           {"unit == 'a'", {0.5, 0, 1, 0}},
           {"X @ u", {0.5, 50, 110, 170}},
           {"X[2] + sum([x, y])", {0.5, 4, 9, 12}},
           {"max(-abs(x - [2, 3, 5]))", {0.5, -1, 0, -1}},
           {"interp(s, x, y)", {0.5, 1, 1, 1}},
           {"twice(s)", {0.5, 1, 2, 4}},
           {"root(z^2 - x * s^2, z, 0, 99)", {0.5, 0.5, std::sqrt(0.5), std::sqrt(2)}}}) {
    SCOPED_TRACE(next);
    const std::string toml =
        stepping(next, "model.centred = 'x - mean(x)'\nfunctions.'twice(x)' = '2 * x'");
    expect_close(derived_at(toml, "s", at), expected, 1e-13);
    expect_exact_gradient(*plain_target_from(toml), points_near(at, 0.1, 2));
  }
}

TEST(Recurrence, StartsAgainForEachGroupWhoseRowsMayInterleave) {
  const std::string toml = R"toml(
    data = { y = [1, 3, 2, 5, 7], unit = [2, 1, 2, 3, 2] }
    likelihood.y = "normal(v[1], 1)"
    prior.u = { dist = "flat()", by = "unit" }
    [recurrence]
    by = "unit"
    states.v = { initial = "[u[unit], y]", next = "[v[2], v[1] + y]" }
  )toml";
  expect_close(derived_at(toml, "[v[1], v[2]]", {10, 20, 30}), {10, 20, 1, 30, 11, 1, 3, 11, 5, 3},
               0);
  expect_exact_gradient(*plain_target_from(toml), points_near({10, 20, 30}, 0.1, 2));
}

TEST(Recurrence, AKalmanFilterWithGapsGivesTheJointNormalLikelihood) {
  const std::string data = "data.y = [0.3, nan, -0.4, 0.9]\nprior.q = 'flat()'\n";
  const double filtered = log_likelihood_of(data + R"toml(
    model.gain = "doubt / (doubt + 0.25)"
    likelihood.y = "normal(level, sqrt(doubt + 0.25))"
    [recurrence.states]
    level = { initial = 0, next = "ifelse(is_missing(y), level, level + gain * (y - level))" }
    doubt = { initial = 1, next = "ifelse(is_missing(y), 1, 1 - gain) * doubt + q" }
  )toml",
                                            {0.2});
  EXPECT_NEAR(filtered,
              log_likelihood_of(data + R"toml(
    constants.steps = [[0, 0, 0, 0], [0, 1, 1, 1], [0, 1, 2, 2], [0, 1, 2, 3]]
    likelihood.y = "multi_normal(0, 1 + q * steps + 0.25 * identity(4))"
  )toml",
                                {0.2}),
              1e-8);
}

TEST(Recurrence, AVectorStateGivesChoicesTheirProbabilities) {
  EXPECT_NEAR(log_likelihood_of(
                  "data.choice = [1, 1, 2]\n"
                  "recurrence.states.q = { initial = '[0, 0]', next = 'q + ([1, 2] == choice)' }\n"
                  "likelihood.choice = 'categorical(softmax(q))'"),
              -std::log(2) - std::log1p(std::exp(-1)) - std::log1p(std::exp(2)), 1e-12);
}

TEST(Recurrence, ReadsTheStatesOfAnOde) {
  const std::string toml = R"toml(
    data = { time = [0, 1, 2], y = [1.2, 0.3, 0.2] }
    ode = { time = "time", states.c = { initial = 1, rate = "-k * c" } }
    recurrence.states.slip = { initial = 0, next = "0.5 * (y - c)" }
    likelihood.y = "normal(c + slip, 0.1)"
    prior.k = "flat()"
  )toml";
  expect_close(derived_at(toml, "slip", {1}), {0, 0.1, 0.5 * (0.3 - std::exp(-1))}, 1e-5);
  EXPECT_THAT(refusal_of(toml + "predict.time = [3]"), HasSubstr("cannot forecast"));
}

constexpr std::string_view kAutoregression = R"toml(
  data = { y = [1, 7, 4, 8], unit = ["a", "b", "a", "b"] }
  recurrence = { by = "unit", states.ahead = { initial = 2, next = "phi * y" } }
  likelihood.y = "normal(ahead, 1)"
  prior.phi = "normal(0, 1)"
)toml";
constexpr size_t kPaths = 20'000;

void expect_moments(const Matrix& paths, const Vector& means, const Vector& variances) {
  const Moments found = weighted_moments(paths, {});
  for (size_t r = 0; r < means.size(); ++r) {
    EXPECT_NEAR(found.mean[r], means[r], 4.5 * std::sqrt(variances[r] / kPaths)) << r;
    EXPECT_NEAR(found.covariance(r, r) / variances[r], 1, 4.5 * std::sqrt(2.0 / kPaths)) << r;
  }
}

Matrix forecast(const std::string& rows) {
  const Problem problem = problem_from(std::string(kAutoregression) + "predict = " + rows);
  Random random(1);
  return problem.candidates[0]
      ->predict(Matrix(1, kPaths, 0.5), problem.prediction_inputs, random)
      .observed[0]
      .replicate;
}

TEST(Recurrence, AForecastFollowsItsGroupAndFeedsOnItsOwnDraws) {
  expect_moments(forecast("{ unit = ['b', 'new', 'a', 'b', 'new', 'b'] }"), {4, 2, 2, 2, 1, 1},
                 {1, 1, 1, 1.25, 1.25, 1.3125});
  expect_moments(forecast("{ unit = ['a', 'a'], y = [10, 0] }"), {2, 5}, {1, 1});
}

TEST(Recurrence, ASimulationFeedsOnItsOwnDraws) {
  const CandidatePtr candidate = problem_from(std::string(kAutoregression)).candidates[0];
  Random random(1);
  const Matrix points(1, kPaths, 0.5);
  const Matrix paths = candidate->simulate(points, random)[0].replicate;
  expect_moments(paths, {2, 2, 1, 1}, {1, 1, 1.25, 1.25});
  EXPECT_NEAR(weighted_moments(paths, {}).covariance(0, 2), 0.5, 4.5 * std::sqrt(1.5 / kPaths));
  expect_moments(candidate->observe(points, random)[0].replicate, {2, 2, 0.5, 3.5}, {1, 1, 1, 1});
}

TEST(Recurrence, ReadsObservationsThatReplaceTheData) {
  const Problem problem =
      problem_from(std::string(kAutoregression), {.observations = {{"y", {10, 20, 0, 0}}}});
  Random random(1);
  expect_close(problem.candidates[0]->observe(Matrix(1, 1, 0.5), random)[0].centre.values(),
               {2, 2, 5, 10}, 0);
}

TEST(Recurrence, CandidatesShareOneLikelihood) {
  const Problem problem = problem_from(std::string(kAutoregression) +
                                       "candidates = { a = {}, b.phi = 'cauchy(0, 1)' }");
  EXPECT_EQ(problem.candidates[0]->likelihood_id, problem.candidates[1]->likelihood_id);
}

TEST(Recurrence, NamesAMistakeAndItsPlace) {
  for (const auto& [toml, words] : std::vector<std::pair<std::string, std::string>>{
           {stepping("s + z"), ":5:"},
           {stepping("s * u"), "the state 's' is a scalar"},
           {stepping("s + f(x)", "functions.'f(v)' = 'v - mean(v)'"), "its mean in [model]"},
           {stepping("s + gap", "tables.t.z = [1]\nmodel.gap = 't.z + s + gap'"), "itself"},
           {stepping("s", "recurrence.by = 'a'"), "must name a column"},
           {stepping("s", "recurrence.states.x = { initial = 0, next = 0 }"), "rename one"},
           {stepping("s", "recurrence.states.r = { initial = 0, rate = 0 }"), "'rate'"},
           {stepping("s", "recurrence.states.r = { initial = 'r', next = 0 }"), "itself"},
           {stepping("s", "recurrence.states.r = { initial = 'identity(2)', next = 0 }"),
            "flatten"},
           {"data.y = [1, nan, 2]\nlikelihood.y = 'normal(s, 1)'\n"
            "recurrence.states.s = { initial = 0, next = 'y' }",
            "is_missing(y)"}}) {
    EXPECT_THAT(refusal_of(toml), HasSubstr(words)) << toml;
  }
}

}  // namespace
}  // namespace retrodict::impl
