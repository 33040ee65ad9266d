// Priors of vectors and matrices whose elements constrain each other.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "commands/simulate.h"
#include "core/linalg.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

using testing::ElementsAre, testing::HasSubstr;

/// With no data. `s` is a hyperparameter for those that name it.
std::string declaring(const std::string& entry) {
  return "data.g = ['b', 'a', 'b', 'c']\nlikelihood.log_density = 0\n"
         "prior.s = 'lognormal(0, 0.3)'\nprior.x = " +
         entry;
}

std::vector<std::string> joint_priors() {
  return {"'dirichlet([2, 3])'",
          "'dirichlet([0.4, 1, 3, 0.7])'",
          "{ dist = 'dirichlet(s)', size = 3 }",
          "{ dist = 'dirichlet([1, s, 2])', by = 'g' }",
          "'dirichlet([[1, 2, 3, 4], [4, 3, s, 1]])'",
          "{ dist = 'lkj(1)', size = 2 }",
          "{ dist = 'lkj(0.6)', size = 3 }",
          "{ dist = 'lkj(2 * s)', size = 5 }",
          "{ dist = 'normal(s, 2 * s)', size = 3, ordered = true }",
          "{ dist = 'gamma(2, s)', size = 4, ordered = true }",
          "{ dist = 'beta(0.5, 2)', size = 3, ordered = true }",
          "{ dist = 'uniform(-s, 2 * s)', size = 2, rows = 3, ordered = true }",
          "{ dist = 'logistic(0, 1, upper=s)', size = 3, ordered = true }",
          "{ dist = 'multi_normal([1, s], [[s, 0.3], [0.3, 2]])', by = 'g' }",
          "{ dist = 'multi_normal(0, [[1, 0.3], [0.3, 2]])', rows = 2 }",
          "{ dist = 'normal([0, 5], s)', rows = 3 }",
          "{ dist = 'exponential(s)', size = [2, 3] }"};
}

double log_volume(const std::function<Matrix(const Matrix&)>& map, const Vector& point) {
  const Matrix slopes = jacobian_by_differences(map, point);
  return log_diagonal(cholesky(transpose(slopes) * slopes).value());
}

/// The density is that of a standard normal point carried through `from_normal`. So it integrates
/// to 1, and the draws follow it.
void expect_consistent_prior(const Target& target) {
  const size_t size = target.dimension();
  const Matrix normals = Random(1).normals(size, 3);
  const Matrix points = target.from_normal(normals);
  const Mapped mapped = target.to_parameters(points);
  for (size_t p = 0; p < points.cols(); ++p) {
    const Vector z = normals.column(p);
    EXPECT_NEAR(target.log_prior(points)[p] +
                    log_volume([&](const Matrix& at) { return target.from_normal(at); }, z),
                -0.5 * (dot(z, z) + size * kLogTwoPi), 1e-6);
    EXPECT_NEAR(mapped.log_jacobian[p],
                log_volume([&](const Matrix& at) { return target.to_parameters(at).points; },
                           points.column(p)),
                1e-6);
  }
  expect_close(target.to_normal(points).values(), normals.values(), 1e-8);
  const Mapped back = target.from_parameters(mapped.points);
  expect_close(back.points.values(), points.values(), 1e-8);
  expect_close(back.log_jacobian, mapped.log_jacobian, 1e-8);
  expect_close(target.variant({.own_parameters = true})->log_prior(mapped.points),
               target.log_prior(points) - mapped.log_jacobian, 1e-8);
  expect_exact_gradient(target, points);
}

TEST(JointPriors, AreNormalisedAndMatchTheirDraws) {
  for (const std::string& entry : joint_priors()) {
    SCOPED_TRACE(entry);
    expect_consistent_prior(*target_from(declaring(entry)));
  }
}

TEST(JointPriors, HaveALogEvidenceOfZeroWithNoData) {
  for (const size_t k : {2, 6, 8, 13}) {
    const Result result = result_from(declaring(joint_priors()[k]), {.tolerance = 0.05});
    const Estimate evidence = result.candidates[0].log_evidence;
    EXPECT_NEAR(evidence.value, 0, 4 * evidence.error + 1e-6) << joint_priors()[k];
  }
}

TEST(JointPriors, MatchTheirClosedForms) {
  const auto density = [](const std::string& entry, const Vector& x) {
    return plain_target_from("likelihood.log_density = 0\nprior.x = " + entry)
        ->log_prior(Matrix::repeat(x))[0];
  };
  EXPECT_NEAR(density("'dirichlet([2, 1, 3])'", {0.2, 0.3}), std::log(60 * 0.2 * 0.25), 1e-12);
  EXPECT_EQ(density("'dirichlet([2, 1, 1])'", {0.8, 0.3}), -kInfinity);
  // The 3 × 3 correlation matrices fill a volume of π²/2, in which the mean determinant is 3/8.
  const double volume = std::numbers::pi * std::numbers::pi / 2;
  EXPECT_NEAR(density("{ dist = 'lkj(1)', size = 3 }", {0.5, 0, 0}), -std::log(volume), 1e-12);
  EXPECT_NEAR(density("{ dist = 'lkj(2)', size = 3 }", {0.5, 0, 0}), std::log(2 / volume), 1e-12);
  EXPECT_EQ(density("{ dist = 'lkj(2)', size = 3 }", {0.9, 0.9, -0.9}), -kInfinity);
  const std::string ordered = "{ dist = 'uniform(0, 2)', size = 3, ordered = true }";
  EXPECT_NEAR(density(ordered, {0.1, 0.5, 1.5}), std::log(6.0 / 8), 1e-12);
  EXPECT_EQ(density(ordered, {0.1, 1.5, 0.5}), -kInfinity);
}

TEST(JointPriors, KeepTheirDensityWhereAShareRoundsToZero) {
  const TargetPtr target = target_from(declaring("'dirichlet([0.001, 0.001, 0.001])'"));
  const Matrix normals = Random(2).normals(3, 50);
  const Matrix points = target->from_normal(normals);
  EXPECT_TRUE(all_finite(target->log_prior(points)));
  expect_close(target->to_normal(points).values(), normals.values(), 1e-6);
}

const char* const kCorrelatedEffects = R"toml(
data = { g = [7, 3, 7, 5, 3, 5], t = [0, 1, 2, 3, 4, 5], y = [1, 0, 2, 4, 1, 7] }
likelihood.y = 'normal(u[g, 1] + u[g, 2] * t, 0.5)'
[prior]
u = { dist = 'multi_normal([m, 1], diag(sd) @ R @ diag(sd))', by = 'g' }
m = 'normal(0, 1)'
sd = { dist = 'lognormal(0, 0.5)', size = 2 }
R = { dist = 'lkj(2)', size = 2 }
)toml";

TEST(JointPriors, StandardiseEachRowByItsOwnData) {
  const TargetPtr target = target_from(kCorrelatedEffects);
  const TargetPtr pulled = target->partially_noncentred(target->traits().centre);
  expect_consistent_prior(*pulled);
  // Given the hyperparameters, the effects' posterior is standard normal in these coordinates.
  const Vector point = Random(3).normals(10, 1).values();
  const Matrix gradient = pulled->evaluate(Matrix::repeat(point), Target::Extra::gradient).gradient;
  for (size_t i = 0; i < 6; ++i) EXPECT_NEAR(gradient(i, 0), -point[i], 1e-8);
  EXPECT_EQ(target->traits().names[3], "u[3,2]");
}

std::string counting(const std::string& counts) {
  return "data.n = " + counts +
         "\nlikelihood.n = 'multinomial(p)'\nprior.p = { dist = 'dirichlet(1)', size = 4 }\n"
         "prior.z = 'normal(0, 1)'";
}

TEST(JointPriors, ReportEveryElementInItsPlace) {
  const CandidateResult found = result_from(counting("[2, 0, 5, 9]")).candidates[0];
  EXPECT_THAT(found.parameters, ElementsAre("p[1]", "p[2]", "p[3]", "p[4]", "z"));
  EXPECT_NEAR(found.log_evidence.value, -std::log(969), 4 * found.log_evidence.error + 1e-4);
  const Quantity& last = found.posterior[3];
  EXPECT_NEAR(last.mean, 0.5, 4 * last.mcse + 1e-4);
  EXPECT_NEAR(found.covariance(3, 3), last.sd * last.sd, 1e-4);
  EXPECT_NEAR(sum(found.draws.values.row_block(0, 4).column(0)), 1, 1e-12);
}

TEST(JointPriors, GiveTheProportionsAsTheMaximumLikelihood) {
  for (const Vector& n : {Vector{2, 4, 5, 9}, {2, 0, 9, 9}, {6, 5, 9, 0}, {6, 14, 0, 0}}) {
    const std::string counts = "[" + std::to_string(n[0]) + "," + std::to_string(n[1]) + "," +
                               std::to_string(n[2]) + "," + std::to_string(n[3]) + "]";
    SCOPED_TRACE(counts);
    const Result result = result_from(counting(counts), {.method = "map"});
    EXPECT_TRUE(result.reliable());
    const Optimum& best = result.candidates[0].optima.at(0);
    for (size_t k = 0; k < 4; ++k) {
      const double p = n[k] / 20;
      EXPECT_NEAR(best.values[k], p, 1e-6);
      if (p == 0) continue;
      EXPECT_NEAR(best.errors[k], std::sqrt(p * (1 - p) / 20), 1e-4);
    }
  }
}

TEST(JointPriors, ShareALikelihoodWithAnUnorderedRival) {
  // By symmetry, each order holds half of the posterior.
  const Result result = result_from(R"toml(
data.y = [1, 1]
likelihood.y = 'student_t(4, x, 1)'
candidates.any.x = { dist = 'normal(0, 1)', size = 2 }
candidates.rising.x = { dist = 'normal(0, 1)', size = 2, ordered = true }
)toml");
  const Estimate any = result.candidates[0].log_evidence;
  const Estimate rising = result.candidates[1].log_evidence;
  EXPECT_NEAR(any.value, rising.value, 4 * std::hypot(any.error, rising.error) + 1e-4);
}

TEST(JointPriors, TakeWholeValuesForStartsAndSimulations) {
  const std::string toml = counting("[2, 0, 5, 9]");
  const TargetPtr target = target_from(toml + "\nstart.p = [0.1, 0.2, 0.3, 0.4]");
  expect_close(
      target->to_parameters(Matrix::repeat(target->traits().start.value())).points.values(),
      {0.1, 0.2, 0.3, 0}, 1e-12);
  const Description description = parse_description(toml, "test.toml", ".");
  const Simulation simulation =
      simulate_problem(description, {}, {.at = {"p=[0.1, 0.2, 0.3, 0.4]"}}, 1);
  EXPECT_EQ(simulation.names[3], "p[4]");
  EXPECT_NEAR(simulation.sets[0].parameters[3], 0.4, 1e-12);
  EXPECT_THROW(simulate_problem(description, {}, {.at = {"p=0.3"}}, 1), InputError);
}

TEST(JointPriors, NameWhatIsWrong) {
  for (const auto& [entry, words] : std::vector<std::pair<std::string, std::string>>{
           {"'dirichlet(1)'", "give 'size'"},
           {"'dirichlet([1, 0])'", "'a' must be positive, but it is 0 in element 2"},
           {"{ dist = 'dirichlet([1, 2])', size = 3 }", "'a' cannot be a vector of length 2"},
           {"'dirichlet([1, 2], lower=0.1)'", "can be truncated"},
           {"'mixture(1, dirichlet([1, 2]))'", "cannot stand inside"},
           {"'dirichlet([1, 2])'\nstart.x = [0.5, 0.6]", "must sum to 1"},
           {"'lkj(1)'", "size = K"},
           {"{ dist = 'lkj(1)', size = 2, by = 'g' }", "no 'by'"},
           {"{ dist = 'lkj(0)', size = 2 }", "'eta' must be positive"},
           {"{ dist = 'lkj(1)', size = 2 }\nstart.x = [[1, 0.1], [0.2, 1]]", "correlation matrix"},
           {"{ dist = 'normal([0, 1], 1)', ordered = true }", "share one distribution"},
           {"{ dist = 'normal(0, 1)', by = 'g', ordered = true }", "as 'size'"},
           {"{ dist = 'flat()', size = 2, ordered = true }\nstart.x = [2, 1]", "must increase"},
           {"{ dist = 1, size = 2, ordered = true }", "only a random parameter"},
           {"{ dist = 'normal(0, 1)', rows = 2 }", "as 'size'"},
           {"{ dist = 'normal([0, 1], 1)', rows = 2, size = 3 }", "each row has 3 elements"},
           {"{ dist = 'multi_normal(0, diag([1, 1, 1]))', by = 'g' }\nderived.d = 'x[g, 2]'",
            "give 'size' beside 'by'"}}) {
    EXPECT_THAT(refusal_of(declaring(entry)), HasSubstr(words)) << entry;
  }
}

}  // namespace
}  // namespace retrodict::impl
