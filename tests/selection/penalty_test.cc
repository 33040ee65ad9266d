#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "commands/check.h"
#include "commands/methods.h"
#include "commands/simulate.h"
#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "support/known_posteriors.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

const RunOptions kLoosely{.tolerance = 0.03, .ess = 500};

/// y = 1.5 is x plus standard normal noise, and x is standard normal before its penalty.
std::string with_penalty(const std::string& penalty) {
  return "data.y = 1.5\nlikelihood.y = 'normal(x, 1)'\nprior.x = 'normal(0, 1)'\npenalty.p = '" +
         penalty + "'\n";
}

/// The same problem, by the midpoint rule.
double evidence_by_quadrature(const std::function<double(double)>& penalty) {
  double above = 0, below = 0;
  for (int i = -4000; i < 4000; ++i) {
    const double x = (i + 0.5) / 500, prior = std::exp(-0.5 * x * x - penalty(x));
    below += prior;
    above += prior * std::exp(-0.5 * (std::pow(1.5 - x, 2) + kLogTwoPi));
  }
  return std::log(above / below);
}

void expect_penalised_evidence(const Result& result, size_t k, double exact) {
  for (const Warning& warning : result.warnings) EXPECT_FALSE(warning.flags) << warning.message;
  const Estimate found = result.candidates[k].log_evidence;
  EXPECT_NEAR(found.value, exact, 4 * found.error + 1e-5);
}

std::string refusal_to_run(const std::string& toml, const RunOptions& options = {}) {
  try {
    result_from(toml, options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Penalty, WithNoDataTheEvidenceIsOneAndTheErrorIsHonest) {
  const std::vector<std::string> penalties{"s * abs(x[1] - x[2])", "s * x^4 - x[1]",
                                           "ifelse(x[1] > x[2] + s, inf, 0)", "t * (x[1] - x[2])^2",
                                           "log1p(s * (x[1] - t)^2)"};
  double squares = 0;
  constexpr size_t kRuns = 15;
  for (size_t seed = 0; seed < kRuns; ++seed) {
    const std::string toml =
        "data.y = nan\nlikelihood.y = 'normal(x[1] + other, 1)'\npenalty.p = '" +
        penalties[seed % penalties.size()] +
        "'\n[prior]\nother = 'laplace(0, 1)'\nx = 'normal([0, 1], 2)'\nt = 'gamma(3, 2)'\ns = " +
        std::to_string(std::exp(Random(seed).normals(1, 1)(0, 0)));
    SCOPED_TRACE(toml);
    const Result result = result_from(toml, {.tolerance = 0.03, .ess = 500, .seed = seed});
    expect_penalised_evidence(result, 0, 0);
    const Estimate found = result.candidates[0].log_evidence;
    EXPECT_LE(found.error, 0.03);
    squares += std::pow(found.value / found.error, 2);
  }
  EXPECT_LT(squares, 44);  // χ² with 15 degrees of freedom passes it once in 10,000 times
}

TEST(Penalty, AQuadraticOneIsExact) {
  // exp(−2 (x − 1)²) makes the prior normal(0.8, √0.2).
  const CandidateResult found = result_from(with_penalty("2 * (x - 1)^2")).candidates[0];
  EXPECT_EQ(found.route, "exact");
  EXPECT_NEAR(found.log_evidence.value, -0.5 * (0.49 / 1.2 + std::log(1.2) + kLogTwoPi), 1e-9);
  EXPECT_NEAR(found.posterior[0].mean, 5.5 / 6, 1e-9);
  const double x = found.draws.values(0, 0);
  EXPECT_NEAR(found.draws.log_prior[0],
              -0.5 * (std::pow(x - 0.8, 2) / 0.2 + std::log(0.2) + kLogTwoPi), 1e-9);
}

TEST(Penalty, ARandomStrengthIsNormalisedJointly) {
  double above = 0, below = 0;
  for (int i = 0; i < 4000; ++i) {
    const double s = (i + 0.5) / 1000, variance = 1 / (1 + 2 * s);
    below += std::sqrt(variance);
    above +=
        std::sqrt(variance / (1 + variance)) * std::exp(-0.5 * (2.25 / (1 + variance) + kLogTwoPi));
  }
  const Result result = result_from(with_penalty("s * x^2") + "prior.s = 'uniform(0, 4)'");
  EXPECT_THAT(result.candidates[0].route, HasSubstr("closed form"));
  expect_penalised_evidence(result, 0, std::log(above / below));
}

TEST(Penalty, EveryMethodIsRightOrRefusesByName) {
  const std::string toml = with_penalty("2 * sqrt(0.25 + x^2)");
  const double exact = evidence_by_quadrature([](double x) { return 2 * std::hypot(0.5, x); });
  for (const Method& method : methods()) {
    SCOPED_TRACE(method.name);
    if (method.name == "mle" || method.name == "map") continue;
    const RunOptions options{.method = method.name, .tolerance = 0.03, .ess = 400};
    if (std::set<std::string>{"uki", "eki", "es-mda", "aldi", "gmki"}.contains(method.name)) {
      EXPECT_THAT(refusal_to_run(toml, options), HasSubstr("cannot take a [penalty]"));
    } else {
      expect_penalised_evidence(result_from(toml, options), 0, exact);
    }
  }
  expect_penalised_evidence(
      result_from(toml + "run.importance.proposal = 'prior'", {.method = "importance"}), 0, exact);
}

TEST(Penalty, CountsForMapAndNotForMle) {
  const auto best = [](const char* method) {
    return result_from(with_penalty("2 * x^2"), {.method = method}).candidates[0].optima[0].values;
  };
  EXPECT_NEAR(best("mle")[0], 1.5, 1e-6);
  EXPECT_NEAR(best("map")[0], 0.25, 1e-6);
}

TEST(Penalty, HasExactDerivatives) {
  const TargetPtr target =
      target_from(with_penalty("s * abs(x - 3)^1.5") + "prior.s = 'lognormal(0, 1)'");
  expect_exact_gradient(*target, points_near({0.5, 0.7}, 0.5, 5));
}

TEST(Penalty, CandidatesShareRunsUnlessTheyRuleOutOtherRegions) {
  const std::string toml = with_penalty("abs(x)") + R"toml(
    [candidates]
    plain.penalty.p = 0
    lasso = {}
    smooth.penalty.p = "sqrt(x^2 + x^4)"
    walled.penalty.wall = "ifelse(x > 0.5, inf, 0)"
    barrier.penalty.p = "-log(max(x, 0))")toml";
  const std::vector<CandidatePtr> all = problem_from(toml).candidates;
  for (size_t k = 1; k < all.size(); ++k)
    EXPECT_EQ(all[k]->likelihood_id == all[0]->likelihood_id, k < 3) << all[k]->name;
  const std::vector<std::function<double(double)>> penalties{
      [](double) { return 0; }, [](double x) { return std::abs(x); },
      [](double x) { return std::hypot(x, x * x); },
      [](double x) { return x > 0.5 ? kInfinity : std::abs(x); },
      [](double x) { return -std::log(std::max(x, 0.0)); }};
  const Result result = result_from(toml);
  EXPECT_EQ(result.evaluations.failed, 0);
  for (size_t k = 0; k < all.size(); ++k)
    expect_penalised_evidence(result, k, evidence_by_quadrature(penalties[k]));
}

TEST(Penalty, AStrengthIsTunedWithItsConstant) {
  // Unnormalised, the weakest would win. In truth the best variance is 1.5² − 1 = 1.25.
  const std::string wide =
      "data.y = 1.5\nlikelihood.y = 'normal(x, 1)'\n"
      "prior = { x = 'normal(0, 10)', s = { tune = [0.01, 100] } }\n";
  const Result exact = result_from(wide + "penalty.p = 's * x^2 / 2'");
  EXPECT_NEAR(exact.candidates[0].tuned[0].second, 0.8 - 0.01, 0.03);

  const auto evidence = [](double s) {
    return evidence_by_quadrature([&](double x) { return s * std::abs(x - 2.9); });
  };
  double best = -kInfinity;
  for (int i = -20; i <= 20; ++i) best = std::max(best, evidence(std::pow(10, i / 20.0)));
  const Result result =
      result_from(with_penalty("s * abs(x - 2.9)") + "prior.s = { tune = [0.1, 10] }");
  const double tuned = evidence(result.candidates[0].tuned[0].second);
  EXPECT_NEAR(tuned, best, kDefaultTolerance);
  expect_penalised_evidence(result, 0, tuned);
  EXPECT_THAT(refusal_to_run(with_penalty("ifelse(x < s, inf, 0)") + "prior.s.tune = [-1, 1]"),
              HasSubstr("'s' moves the edge"));
}

TEST(Penalty, AConstantThatDivergesLeavesNoEvidence) {
  const Result result = result_from(with_penalty("-0.75 * x^2"), kLoosely);
  EXPECT_TRUE(has_warning_code(result, "penalty-constant"));
  EXPECT_FALSE(result.reliable());
  EXPECT_TRUE(std::isnan(result.candidates[0].log_evidence.value));
  EXPECT_NEAR(result.candidates[0].posterior[0].mean, 3, 1e-9);
}

TEST(Penalty, ItsConstantCostsNoModelRun) {
  EXPECT_EQ(result_from(with_penalty("x^2")).evaluations.model,
            result_from(with_penalty("0")).evaluations.model);
}

const char* const kTilted = R"toml(
  data.y = 0
  likelihood.y = "normal(leaf, 1)"
  prior = { leaf = "normal(x, 0.5)", x = "normal(root, 1)", root = "normal(0, 1)" }
  penalty.p = "-x + ifelse(x < 2, inf, 0)"
)toml";

/// Under that penalty x is normal(2, √2) above 2, root is normal(x / 2, √½), and leaf follows x.
void expect_tilted_prior(const Matrix& draws) {
  const double mean = 2 + 2 / std::sqrt(std::numbers::pi), variance = 2 - 4 / std::numbers::pi;
  const Vector means{mean, mean, mean / 2},
      variances{variance + 0.25, variance, variance / 4 + 0.5};
  const Moments found = weighted_moments(draws, {});
  const double worth = draws.cols() / 2.0;  // they are resampled
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_NEAR(found.mean[i], means[i], 4 * std::sqrt(variances[i] / worth));
    EXPECT_NEAR(found.covariance(i, i) / variances[i], 1, 4 * std::sqrt(3 / worth));
  }
}

TEST(Penalty, SimulateAndTheReportDrawFromThePenalisedPrior) {
  const Description description = parse_description(kTilted, "test.toml", ".");
  std::vector<Vector> draws;
  for (const auto& set : simulate_problem(description, {}, {}, 1000).sets)
    draws.push_back(set.parameters);
  expect_tilted_prior(Matrix::from_columns(draws));
  expect_tilted_prior(run_problem(description, {.plots = true}).plot_data->priors[0]);
  EXPECT_THROW(simulate_problem(description, {}, {.at = {"root=0"}}, 1), InputError);
  EXPECT_THROW(simulate_problem(description, {}, {.at = {"root=0", "x=1"}}, 1), InputError);
  EXPECT_THAT(check_problem(description, false), HasSubstr("under the penalty"));
}

TEST(Penalty, AConflictIsJudgedAgainstThePenalisedPrior) {
  const auto conflicts = [](const std::string& penalty, const std::string& datum) {
    return has_warning_code(
        result_from("data.y = " + datum + "\nlikelihood.y = 'normal(x, 0.02)'\n" +
                    "prior.x = 'normal(0, 1)'\npenalty.p = '" + penalty + "'"),
        "prior-data-conflict");
  };
  EXPECT_FALSE(conflicts("-6 * x", "6"));
  EXPECT_TRUE(conflicts("50 * x^2", "0.6"));
}

TEST(Penalty, MistakesAreRefusedAtTheirPlace) {
  EXPECT_THAT(refusal_of(with_penalty("inf")), HasSubstr("test.toml:4"));
  EXPECT_THAT(refusal_of(with_penalty("abs(z)")), HasSubstr("test.toml:4"));
  EXPECT_THAT(refusal_of(R"toml(
    data = { t = [1, 2], y = [1, 1] }
    ode = { time = "t", states.u = { initial = "1", rate = "-k * u" } }
    likelihood.y = "normal(u, 1)"
    prior.k = "lognormal(0, 1)"
    penalty.p = "u^2")toml"),
              HasSubstr("cannot depend on an ODE's states"));
}

}  // namespace
}  // namespace retrodict::impl
