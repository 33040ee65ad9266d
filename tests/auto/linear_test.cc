// The reading of a model's structure, and the reduction of its linear parameters.

#include <gmock/gmock.h>

#include <cmath>

#include "auto/planned.h"
#include "core/linalg.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

constexpr const char* kCurveData =
    "data = { t = [0, 1, 2, 3, 5], y = [3.2, 2.1, 1.6, 1.2, 1.1] }\n";

std::vector<std::string> named(const std::string& toml, Indices Structure::* list) {
  const TargetPtr target = target_from(kCurveData + toml);
  return pick(target->traits().names, target->traits().structure.*list);
}

TEST(Structure, FindsWhatIsLinearAndGaussian) {
  const auto linear = [](const std::string& law, const std::string& b = "normal(0, 1)") {
    return named("likelihood.y = '" + law + "'\nprior = { a = 'normal(0, 1)', b = '" + b + "' }",
                 &Structure::linear);
  };
  EXPECT_THAT(linear("normal(a + b * t, 1)"), UnorderedElementsAre("a", "b"));
  EXPECT_THAT(linear("normal(a * exp(-b * t), 1)"), ElementsAre("a"));
  EXPECT_THAT(linear("normal(a, exp(b))"), ElementsAre("a"));
  EXPECT_THAT(linear("normal(a + b * t, 1)", "normal(0, 1, lower=0)"), ElementsAre("a"));
  EXPECT_THAT(linear("normal(b * t, 1)", "normal(a, 1)"), UnorderedElementsAre("a", "b"));
  EXPECT_THAT(linear("normal(b * t, 1)", "normal(0, exp(a))"), ElementsAre("b"));
  EXPECT_EQ(linear("normal(a * b * t, 1)").size(), 1);
  EXPECT_TRUE(linear("student_t(3, a + b * t, 1)").empty());
  EXPECT_TRUE(linear("normal(a + b * t, 1, lower=0)").empty());
  EXPECT_TRUE(linear("normal(a + b * t, exp(a + b))").empty());
}

TEST(Structure, FindsPeriodsNoiseAndHyperparameters) {
  const std::string toml = R"toml(
    likelihood.y = "normal(a * sin(w * t), s)"
    [prior]
    tau = "half_normal(1)"
    a = "normal(0, tau)"
    w = "uniform(0, 5)"
    s = "half_normal(1)"
  )toml";
  EXPECT_THAT(named(toml, &Structure::rugged), ElementsAre("w"));
  EXPECT_THAT(named(toml, &Structure::noise), ElementsAre("s"));
  EXPECT_THAT(named(toml, &Structure::hyper), ElementsAre("tau"));
}

TEST(ForwardMap, ShowsTheModelsInputsAndOutputs) {
  const TargetPtr target = target_from(std::string(kCurveData) + R"toml(
    ode = { time = "t", start = 0, states.x = { initial = "3", rate = "-k * x" } }
    likelihood.y = "normal(x, s)"
    prior = { k = "normal(0.3, 0.1)", s = "lognormal(0, 1)" }
  )toml");
  EXPECT_THAT(pick(target->traits().names, target->traits().structure.forward), ElementsAre("k"));
  const ForwardMap* forward = target->forward();
  ASSERT_NE(forward, nullptr);
  const Matrix points = Matrix::from_rows({{0.4}, {0.2}});
  EXPECT_THAT(forward->inputs(target->to_parameters(points).points).values(),
              testing::Contains(testing::DoubleEq(0.4)));
  const Matrix outputs = forward->outputs(points);
  EXPECT_NEAR(outputs.values().back(), 3 * std::exp(-0.4 * 5), 1e-5);
  EXPECT_NEAR(forward->log_likelihood(points, outputs)[0],
              target->evaluate(points).log_likelihood[0], 1e-9);
}

TEST(LinearReduction, IsExactWhereEveryParameterIsLinear) {
  const LinearOracle oracle;
  const Inference inference = planned(oracle.problem)[0];
  EXPECT_EQ(inference.route, "exact");
  EXPECT_NEAR(inference.log_evidence.value_or(Estimate{}).value, oracle.log_evidence, 1e-9);
  const Moments moments = weighted_moments(inference.sample.parameters, inference.sample.weights);
  EXPECT_LT(oracle.error(moments.mean, moments.covariance), 1e-6);
  EXPECT_LT(norm(inference.exact_means - oracle.mean), 1e-9);
}

TEST(LinearReduction, AgreesWithTheWholeProblem) {
  const std::string toml = std::string(kCurveData) + R"toml(
    likelihood.y = "normal(c + a * exp(-k * t), s)"
    [prior]
    a = "normal(0, 3)"
    k = "lognormal(0, 0.7)"
    c = "normal(a / 2, 1)"
    s = "lognormal(-2, 0.3)"
  )toml";
  const Inference reduced = planned(toml)[0], whole = planned(toml, unreduced())[0];
  EXPECT_EQ(reduced.route, "closed form + importance");
  EXPECT_THAT(choices(reduced, "verification"), ElementsAre("passed"));
  const Estimate a = reduced.log_evidence.value_or(Estimate{});
  const Estimate b = whole.log_evidence.value_or(Estimate{});
  EXPECT_NEAR(a.value, b.value, 4 * std::hypot(a.error, b.error));
  const Moments first = weighted_moments(reduced.sample.parameters, reduced.sample.weights);
  const Moments second = weighted_moments(whole.sample.parameters, whole.sample.weights);
  const double error = std::sqrt(2.0 / 2000);  // of a difference, in standard deviations
  for (size_t i = 0; i < 4; ++i) {
    const double sd = std::sqrt(second.covariance(i, i));
    EXPECT_NEAR(first.mean[i], second.mean[i], 4 * error * sd) << i;
    EXPECT_NEAR(std::sqrt(first.covariance(i, i)), sd, 4 * error * sd) << i;
  }
}

TEST(LinearReduction, GivesWayWhereSharedRunsSaveMore) {
  const auto choice_for = [](const std::string& priors) {
    const std::string model =
        "likelihood.y = 'normal(a * exp(-k * t), 0.3)'\nprior.k = 'lognormal(0, 1)'\n";
    return choices(planned(kCurveData + model + priors)[0], "reduction").at(0);
  };
  const std::string widths = "prior.a = 'normal(0, w)'\nprior.w.each = ";
  EXPECT_EQ(choice_for(widths + "[2, 3, 4, 5]"), "linear");
  EXPECT_EQ(choice_for(widths + "[2, 3, 4, 5, 6, 7, 8, 9, 10]"), "none");
  EXPECT_EQ(
      choice_for(
          "candidates = { n.a = 'normal(0, 3)', c.a = 'cauchy(0, 3)', l.a = 'laplace(0, 3)' }"),
      "none");
}

}  // namespace
}  // namespace retrodict::impl
