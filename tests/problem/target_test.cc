#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

/// Three observations of a vector `v`, under these priors.
std::string vector_under(const std::string& priors) {
  return "data.y = [0.5, 1, 2]\nlikelihood.y = 'normal(v, 0.3)'\n[prior]\n" + priors;
}

std::vector<std::string> dependent_priors() {
  const std::string hyper = "m = 'normal(1, 0.5)'\ns = 'gamma(8, 8)'\n";
  std::vector<std::string> all;
  for (const std::string law : {"normal(m, s)",
                                "normal(0, s)",
                                "student_t(4, m, s)",
                                "lognormal(m, s)",
                                "half_normal(s)",
                                "gamma(3, s)",
                                "gamma(3 * s, 2)",
                                "inverse_gamma(3, s)",
                                "weibull(2, s)",
                                "exponential(s)",
                                "beta(2 * s, 3)",
                                "uniform(m - s, m + s)",
                                "log_uniform(s, 3 * s)",
                                "normal(0, 2, lower=m)",
                                "normal(m, s, upper=3)",
                                "normal(m, s, lower=0, upper=1)",
                                "mixture(s, normal(m, 1), 1, normal(0, s))",
                                "multi_normal(m, diag([1, 2, 3]))",
                                "multi_normal(m, matern32([0, 1, 3], 2, s))",
                                "multi_normal(0, rbf([0, 1, 3], s, 1))"}) {
    all.push_back(vector_under("v = { dist = '" + law + "', size = 3 }\n" + hyper));
  }
  return all;
}

void expect_sound_chart(const Target& target, const Target& plain) {
  const Matrix normals = Random(1).normals(target.dimension(), 3);
  const Matrix points = target.from_normal(normals);
  expect_close(target.to_normal(points).values(), normals.values(), 1e-7);
  const Mapped there = target.to_parameters(points);
  const Mapped back = target.from_parameters(there.points);
  expect_close(back.points.values(), points.values(), 1e-8);
  expect_close(back.log_jacobian, there.log_jacobian, 1e-8);

  const Evaluation own = plain.evaluate(there.points);
  const Evaluation charted = target.evaluate(points);
  expect_close(charted.log_likelihood, own.log_likelihood, 1e-9);
  expect_close(charted.log_prior, own.log_prior + there.log_jacobian, 1e-8);
  expect_exact_gradient(target, points);

  const auto log_volume = [](const Matrix& jacobian) {
    return log_diagonal(lower_factor(jacobian));
  };
  const auto parameters = [&](const Matrix& at) { return target.to_parameters(at).points; };
  EXPECT_NEAR(log_volume(jacobian_by_differences(parameters, points.column(0))),
              there.log_jacobian[0], 1e-6);
  // The prior is the image of a standard normal distribution.
  const auto scores = [&](const Matrix& at) { return target.to_normal(at); };
  const Vector z = normals.column(0);
  EXPECT_NEAR(log_volume(jacobian_by_differences(scores, points.column(0))) -
                  (dot(z, z) + z.size() * kLogTwoPi) / 2,
              charted.log_prior[0], 1e-6);
}

TEST(Charts, KeepThePosteriorWhateverThePriorDependsOn) {
  for (const std::string& toml : dependent_priors()) {
    SCOPED_TRACE(toml);
    const TargetPtr target = target_from(toml);
    const TargetPtr plain = target->variant({.own_parameters = true});
    expect_sound_chart(*target, *plain);
    if (const TargetPtr partially_noncentred =
            target->partially_noncentred(target->traits().centre))
      expect_sound_chart(*partially_noncentred, *plain);
  }
}

// Given its hyperparameter, a normal vector seen through normal noise is then standard normal.
TEST(Charts, RecentringLeavesNoFunnel) {
  for (const std::string law : {"normal(1, s)", "multi_normal(1, matern52([0, 1, 3], s, 2))"}) {
    SCOPED_TRACE(law);
    const TargetPtr target =
        target_from(vector_under("s = 'lognormal(0, 3)'\nv = { dist = '" + law + "', size = 3 }"));
    const TargetPtr partially_noncentred = target->partially_noncentred({0.3, 1, -1, 0.5});
    ASSERT_NE(partially_noncentred, nullptr);
    for (const double log_scale : {-12, 0, 6}) {
      const Matrix gradient =
          partially_noncentred
              ->evaluate(Matrix::repeat({log_scale, 0.5, -1, 2}), Target::Extra::gradient)
              .gradient;
      expect_close(gradient.row_block(1, 3).values(), {-0.5, 1, -2}, 1e-7);
    }
  }
  EXPECT_EQ(target_from(vector_under("v = 'normal(0, 1)'"))->partially_noncentred({0}), nullptr);
}

TEST(Charts, ANearlySingularCovarianceGetsAJitter) {
  const TargetPtr target = target_from(vector_under("v = 'multi_normal(0, rbf([1, 1, 1], 2, 1))'"));
  const Matrix root = target->to_parameters(Matrix::identity(3)).points;
  const Matrix covariance = root * transpose(root);
  EXPECT_NEAR(covariance(0, 1), 4, 1e-14);
  EXPECT_NEAR(covariance(1, 1), 4 + 4e-10, 1e-14);
}

std::string decay_seen_by(const std::string& law) {
  return R"toml(
    data = { t = [0, 1, 2], y = [2, 1, 0.7] }
    model.mu = "a * exp(-k * t)"
    prior = { a = "normal(2, 0.3)", k = "lognormal(-1, 0.5)", s = "half_normal(1)" }
    likelihood.y = )toml" +
         ("'" + law + "'");
}

TEST(Linearisations, HoldTheJacobianOfTheWhitenedResiduals) {
  for (const std::string law :
       {"normal(mu, 0.2)", "normal(mu, [1, 2, 3])", "lognormal(log(mu), 0.2)",
        "multi_normal(mu, matern32(t, 0.5, 2))"}) {
    SCOPED_TRACE(law);
    const TargetPtr target = target_from(decay_seen_by(law));
    ASSERT_TRUE(target->traits().fixed_noise);
    const Matrix points = target->from_normal(Random(1).normals(3, 2));
    const std::vector<Linearisation> local = target->linearise(points);
    const auto residuals = [&](const Matrix& at) {
      return target->evaluate(at, Target::Extra::residuals).residuals;
    };
    expect_close(local[1].root.values(),
                 jacobian_by_differences(residuals, points.column(1)).values(), 1e-7);
    const auto constant = [&](const Linearisation& one) {
      return one.log_likelihood + dot(one.residuals, one.residuals) / 2;
    };
    EXPECT_NEAR(constant(local[0]), constant(local[1]), 1e-10);
  }
}

TEST(Linearisations, KnowTheNoiseAndThePriorsCurvature) {
  const TargetPtr target = plain_target_from(decay_seen_by("normal(mu, s)"));
  EXPECT_FALSE(target->traits().fixed_noise);
  EXPECT_EQ(target->traits().structure.noise, Indices{2});
  const Linearisation local = target->linearise(Matrix::repeat({2, 1, 0.5}))[0];
  expect_close(local.residuals, {0, 4 * std::exp(-1) - 2, 4 * std::exp(-2) - 1.4}, 1e-12);
  EXPECT_NEAR((transpose(local.root) * local.root)(2, 2), 2 * 3 / 0.25, 1e-12);
  // For k it is (1 − (log k + 1)) / (0.5 k)² − 1 / k².
  expect_close(local.prior_curvature.values(), Matrix::diagonal({1 / 0.09, -1, 1}).values(), 1e-12);
}

TEST(Targets, CountAFailedPointAndGiveItNoLikelihood) {
  const ProblemSetup setup;
  const Problem problem = problem_from(decay_seen_by("normal(sqrt(a), 1)"), setup);
  const Evaluation values =
      problem.candidates[0]->target()->evaluate(Matrix::from_columns({{4, 0, 0}, {-4, 0, 0}}));
  EXPECT_TRUE(std::isfinite(values.log_likelihood[0]));
  EXPECT_EQ(values.log_likelihood[1], -kInfinity);
  EXPECT_EQ(setup.budget->evaluations().model, 2);
  EXPECT_EQ(setup.budget->evaluations().failed, 1);
  const Failure failure = problem.candidates[0]->failures().at(0);
  EXPECT_THAT(failure.cause, testing::HasSubstr("sqrt"));
  EXPECT_EQ(failure.example.at(0).second, -4);
}

}  // namespace
}  // namespace retrodict::impl
