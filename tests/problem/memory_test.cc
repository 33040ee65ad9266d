#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "problem/model.h"
#include "report/report.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

std::string counting_to(size_t count) {
  Vector numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1.0);
  return fmt::format("[{}]", fmt::join(numbers, ", "));
}

std::string gaussian_process(size_t points, const std::string& length) {
  return fmt::format(
      "data.x = {}\nmodel.y = 'sin(x)'\nprior.mu = 'normal(0, 1)'\nprior.length = {}\n"
      "likelihood.y = 'multi_normal(mu, rbf(x, 1, length) + diag(0.1 + 0 * x))'",
      counting_to(points), length);
}

TEST(Memory, ARetunedCandidateTakesItsConstantsWithIt) {
  const CandidatePtr base = problem_from(gaussian_process(40, "{ tune = [1, 9] }")).candidates[0];
  const size_t before = base->model()->graph().constant_bytes();
  std::weak_ptr<BuildContext> own;
  {
    const CandidatePtr other = base->retuned({2});
    other->target()->evaluate(Matrix(1, 1));
    own = other->model()->build;
  }
  EXPECT_TRUE(own.expired());
  EXPECT_EQ(base->model()->graph().constant_bytes(), before);
}

TEST(Memory, RetunedCandidatesStillKnowThatTheyShareALikelihood) {
  const Problem problem = problem_from(R"toml(
    data = { t = [1, 2], y = [1, 2] }
    ode = { time = "t", states.c = { initial = 1, rate = "k * c" } }
    likelihood.y = "normal(c, noise)"
    prior = { k = "normal(0, width)", width = { tune = [1, 9] }, noise = { tune = [1, 9] } })toml");
  const auto id = [&](const Vector& values) {
    return problem.candidates[0]->retuned(values)->target()->traits().likelihood_id;
  };
  EXPECT_EQ(id({2, 3}), id({4, 3}));
  EXPECT_NE(id({2, 3}), id({2, 4}));
}

TEST(Memory, ManyCandidatesDoNotEachKeepTheirMatrices) {
  constexpr size_t kPoints = 200, kCandidates = 200;
  const Problem problem =
      problem_from(gaussian_process(kPoints, "{ each = " + counting_to(kCandidates) + " }"));
  EXPECT_LT(problem.candidates[0]->model()->graph().constant_bytes(),
            0.6 * kCandidates * kPoints * kPoints * sizeof(double));
  const Matrix point(1, 1);
  EXPECT_EQ(problem.candidates[2]->target()->evaluate(point).log_likelihood,
            target_from(gaussian_process(kPoints, "3"))->evaluate(point).log_likelihood);
}

TEST(Memory, ALongDerivedVectorIsSummarisedButLeftOutOfTheDraws) {
  const Result result = result_from("constants.x = " + counting_to(6000) + R"toml(
    data.y = 2
    likelihood.y = "normal(a, 1)"
    prior.a = "normal(0, 1)"
    derived = { line = "a * x", twice = "2 * a" })toml");
  EXPECT_TRUE(result.reliable());
  EXPECT_THAT(draws_csv(result).substr(0, 80), testing::HasSubstr(".log_prior,a,twice\n"));
  EXPECT_EQ(std::ranges::count(result.warnings, "long-vector", &Warning::code), 1);
  const Quantity& last = quantity(result.posterior, "line[6000]");
  EXPECT_NEAR(last.mean, 6000, 4.5 * last.mcse);
  EXPECT_NEAR(last.sd, 6000 * std::sqrt(0.5), 4.5 * last.mcse);
  EXPECT_LT(last.mcse, 0.05 * last.sd);
}

}  // namespace
}  // namespace retrodict::impl
