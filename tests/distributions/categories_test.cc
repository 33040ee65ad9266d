// Observations of categories, of overdispersed counts, and of whole vectors.

#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;

/// `a` is a parameter, which the tests set to 0.3.
std::string seeing(const std::string& data, const std::string& law) {
  return "data.y = " + data + "\nlikelihood.y = '" + law + "'\nprior.a = 'uniform(0, 1)'\n";
}

double chance_of(const std::string& data, const std::string& law) {
  return std::exp(log_likelihood_of(seeing(data, law), {0.3}));
}

Observed drawn_from(const std::string& data, const std::string& law, size_t count) {
  Random random(1);
  return problem_from(seeing(data, law)).candidates[0]->observe(Matrix(1, count, 0.3), random)[0];
}

double logistic_below(double x) { return 1 / (1 + std::exp(-x)); }

TEST(Categories, MatchTheirClosedForms) {
  EXPECT_NEAR(chance_of("[1, 3, nan]", "categorical([a, 0.2, 0.5])"), 0.15, 1e-14);
  EXPECT_NEAR(chance_of("[2, nan, 1]", "categorical([[a, 0.7], [1, 1], [1, 3]])"), 0.175, 1e-14);
  EXPECT_NEAR(
      chance_of("[1, 2, 3]", "ordered_logistic(a, [-1, 2])"),
      logistic_below(-1.3) * (logistic_below(1.7) - logistic_below(-1.3)) * logistic_below(-1.7),
      1e-14);
  EXPECT_NEAR(chance_of("[2, 1]", "ordered_logistic(a, [[1], [0]])"),
              logistic_below(-0.7) * logistic_below(-0.3), 1e-14);
  EXPECT_NEAR(log_likelihood_of(seeing("2", "ordered_logistic(900 + a, [0, 1])"), {0.3}),
              -899.3 + std::log1p(-std::exp(-1)), 1e-10);
  EXPECT_NEAR(chance_of("[1, 0, 2]", "multinomial([a, 0, 0.7])"), 3 * 0.3 * 0.49, 1e-14);
  EXPECT_NEAR(chance_of("[[1, 1], [nan, nan], [0, 3]]", "multinomial([a, 0.7])"), 0.42 * 0.343,
              1e-14);
  EXPECT_NEAR(chance_of("[0, 4]", "beta_binomial(6, 1, 1)"), 1.0 / 49, 1e-14);
  EXPECT_NEAR(chance_of("1", "beta_binomial(2, 1e15 * a, 7e14)"), 0.42, 1e-12);
  EXPECT_NEAR(chance_of("[0, 2]", "zero_inflated(a, poisson(2))"),
              (0.3 + 0.7 * std::exp(-2)) * 1.4 * std::exp(-2), 1e-14);
  EXPECT_NEAR(chance_of("[[0.25, 0.75], [0.5, 0.5]]", "dirichlet([2, 1])"), 0.5, 1e-14);
  const std::string normal = "multi_normal([a, 1], [[2, a], [a, 1]])";
  EXPECT_NEAR(chance_of("[[1, 2], [nan, nan], [0, 1]]", normal),
              chance_of("[1, 2]", normal) * chance_of("[0, 1]", normal), 1e-14);
}

TEST(Categories, HaveDrawsTailsAndSlopesThatMatchTheirMasses) {
  constexpr size_t kDraws = 4000;
  for (const auto& [law, values] : std::vector<std::pair<std::string, std::string>>{
           {"categorical([a, 1, 0.1, 2 * a])", "[1, 2, 3, 4]"},
           {"ordered_logistic(a, [-1, a, 2])", "[1, 2, 3, 4]"},
           {"mixture(a, categorical([1, 2]), 1, ordered_logistic(a, [0, 1]))", "[1, 2, 3]"},
           {"beta_binomial(4, a, 2 * a)", "[0, 1, 2, 3, 4]"},
           {"beta_binomial(3, 5, a)", "[0, 1, 2, 3]"},
           {"zero_inflated(a, binomial(3, 2 * a))", "[0, 1, 2, 3]"},
           {"censored(beta_binomial(9, 2, 5 * a), lower=1, upper=3)", "[1, 2, 3]"},
           {"censored(zero_inflated(a, poisson(5 * a)), upper=3)", "[0, 1, 2, 3]"},
           {"censored(zero_inflated(a, negative_binomial(2, a)), upper=2)", "[0, 1, 2]"}}) {
    SCOPED_TRACE(law);
    const Observed observed = drawn_from(values, law, kDraws);
    double whole = 0;
    for (size_t k = 0; k < observed.data.size(); ++k) {
      const double mass = std::exp(observed.log_likelihood(k, 0));
      whole += mass;
      EXPECT_NEAR(std::ranges::count(observed.replicate.row(k), observed.data[k]), kDraws * mass,
                  4 * std::sqrt(kDraws * mass * (1 - mass)));
    }
    EXPECT_NEAR(whole, 1, 1e-12);
    expect_exact_gradient(*plain_target_from(seeing(values, law)), Matrix(1, 1, 0.3));
  }
}

TEST(Categories, DrawVectorsWithTheRightMoments) {
  constexpr size_t kDraws = 4000;
  struct Case {
    std::string data, law;
    size_t element;
    double mean, variance;
  };
  for (const Case& one : std::vector<Case>{
           {"[[1, 1, 1], [9, 0, 11]]", "multinomial([0.2, a, 0.5])", 4, 6, 4.2},
           {"[9, 0, 11]", "multinomial([0.2, a, 0.5])", 2, 10, 5},
           {"[0.2, 0.3, 0.5]", "dirichlet([2, 10 * a, 5])", 1, 0.3, 0.21 / 11},
           {"[[0, 1], [2, 0]]", "multi_normal([1, a], [[1, a], [a, 2]])", 3, 0.3, 2},
           {"5", "beta_binomial(1e6, 10 * a, 7)", 0, 3e5, 0.21e6 * (1e6 + 10) / 11}}) {
    SCOPED_TRACE(one.law);
    const Observed observed = drawn_from(one.data, one.law, kDraws);
    const Vector gaps = shifted(observed.replicate.row_block(one.element, 1), {-one.mean}).values();
    EXPECT_NEAR(observed.centre(one.element, 0), one.mean, 1e-9 * one.mean);
    EXPECT_NEAR(sum(gaps) / kDraws, 0, 4 * std::sqrt(one.variance / kDraws));
    EXPECT_NEAR(dot(gaps, gaps) / kDraws / one.variance, 1, 4 * std::sqrt(2.0 / kDraws));
    EXPECT_EQ(observed.log_likelihood.empty(), observed.data.size() > 1);
    expect_exact_gradient(*plain_target_from(seeing(one.data, one.law)), Matrix(1, 1, 0.3));
  }
}

TEST(Categories, FollowTheirRowsToNewInputs) {
  const Problem problem =
      problem_from(seeing("[1, 2, 2]", "categorical(transpose([a * x, 1 - x]))") +
                   "data.x = [0.5, 0.2, 0.1]\npredict.x = [0, 1]");
  Random random(1);
  const Prediction prediction =
      problem.candidates[0]->predict(Matrix(1, 1, 0.3), problem.prediction_inputs, random);
  EXPECT_EQ(prediction.observed[0].replicate.values(), (Vector{2, 1}));
}

TEST(Categories, FailWhereTheirArgumentsAreOutOfRange) {
  for (const char* law : {"categorical([1, 1, a - 1])", "ordered_logistic(0, [0, 1, a])",
                          "zero_inflated(a - 1, poisson(1))", "beta_binomial(2, a - 1, 1)"})
    EXPECT_EQ(chance_of("1", law), 0) << law;
}

TEST(Categories, NameWhatIsWrong) {
  EXPECT_THAT(refusal_of("data = { x = [1, 2], y = [1, 2] }\nprior.a = 'normal(0, 1)'\n"
                         "likelihood.y = 'categorical(softmax([0, a * x]))'"),
              testing::HasSubstr("end to end"));
  for (const auto& [data, law, words] : std::vector<std::array<std::string, 3>>{
           {"[1, 3]", "categorical([a, 1])",
            "element 2 of 'y': 3 cannot come from a categorical distribution on 1 to 2"},
           {"[0, 1]", "ordered_logistic(a, [0, 1])", "an ordered_logistic distribution on 1 to 3"},
           {"1.5", "categorical([a, 1])", "not a whole number"},
           {"[1, 2, 1]", "categorical([a * y, y])", "a row for each, such as transpose"},
           {"[1, 2, 1]", "categorical(a * y)", "with an element for each"},
           {"1", "categorical(a)", "at least two categories"},
           {"1", "categorical([1, -1])", "positive or zero"},
           {"1", "ordered_logistic(a, [1, 0])", "the cuts must increase"},
           {"[1, -2]", "multinomial([a, 1])", "-2 cannot come from"},
           {"[1, 2, 3]", "multinomial([a, 1])", "'p' cannot be a vector of length 2"},
           {"[[1, 2], [3, nan]]", "multinomial([a, 1])", "a part of row 2 is missing"},
           {"[0.5, 0.6]", "dirichlet([a, 1])", "sum to 1.1"},
           {"7", "beta_binomial(6, a, 1)", "on 0 to 6"},
           {"0", "zero_inflated(a, normal(0, 1))", "a distribution of counts"},
           {"0", "zero_inflated(2, poisson(a))", "from 0 to 1"},
           {"0", "lkj(a)", "for priors"}}) {
    EXPECT_THAT(refusal_of(seeing(data, law)), HasSubstr(words)) << law;
  }
}

}  // namespace
}  // namespace retrodict::impl
