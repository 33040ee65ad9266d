#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

constexpr std::string_view kNames = R"toml(
  data = { x = [1, 2, 4], site = ["north", "south", "north"], year = [2021, 2, 2021] }
  constants = { M = [[1, 2, 3], [4, 5, 6]], beta = 3, "浓度" = 5 }
  [functions]
  "hill(x, K, n)" = "x^n / (K^n + x^n)"
  "shifted(b)" = "hill(b + a, 1, 1)"
  "area(z)" = "integral(z * s, s, 0, 1)"
  "cosh2()" = "cosh(b)"
  [prior]
  a = "flat()"
  b = "flat()"
  u = { dist = "flat()", by = "site" }
  v = { dist = "flat()", by = "year" }
)toml";

/// a, b, u[north], u[south], v[2021], v[2]
Vector test_point() { return {0.3, 2, 10, 20, 7, 8}; }

std::string deriving(const std::string& formula) {
  return "likelihood.log_density = 0\nderived.f = \"" + formula + "\"" + std::string(kNames);
}

NamedRows derived_rows(const std::string& formula) {
  const size_t skipped = test_point().size();
  const NamedRows all =
      problem_from(deriving(formula)).candidates[0]->quantities(Matrix::repeat(test_point()));
  return {{all.names.begin() + skipped, all.names.end()},
          all.values.row_block(skipped, all.names.size() - skipped)};
}

using Cases = std::vector<std::pair<std::string, Vector>>;

void expect_values(const Cases& cases) {
  for (const auto& [formula, expected] : cases) {
    SCOPED_TRACE(formula);
    expect_close(derived_rows(formula).values.values(), expected, 1e-13);
  }
}

void expect_gradients(const Cases& cases) {
  for (const auto& [formula, _] : cases) {
    SCOPED_TRACE(formula);
    const std::string toml =
        "likelihood.log_density = \"sin(0.1 * (" + formula + "))\"" + std::string(kNames);
    expect_exact_gradient(*plain_target_from(toml), points_near(test_point(), 0.1, 2));
  }
}

TEST(Formulas, OperatorsBindAsInMathematics) {
  expect_values({{"1 + b * 3", {7}},
                 {"10 - b - 3", {5}},
                 {"12 / b / 3", {2}},
                 {"12 / b * 3", {18}},
                 {"-b^2", {-4}},
                 {"(-b)^2", {4}},
                 {"b^3^2", {512}},
                 {"b**3**2", {512}},
                 {"b^-1 * 4", {2}},
                 {"b^-b^2", {1.0 / 16}},
                 {"3 - -b + +1", {6}},
                 {"1 + 1 == b", {1}},
                 {"[a < b, a > b, b <= 2, b >= 3, b != 2]", {1, 0, 1, 0, 0}},
                 {"(a < b) == (1 < b)", {1}},
                 {"b > 1 or b > 5 and b > 6", {1}},
                 {"not b > 5 and b > 6", {0}},
                 {"not not b", {1}},
                 {"2 * x @ x + 1", {43}},
                 {"-x[2]^2", {-4}},
                 {"1e2 + .5 + 2. + 1E-1", {102.6}},
                 {"cos(pi) + exp(-inf)", {-1}},
                 {"beta * 浓度", {15}}});
}

TEST(Formulas, FunctionsHaveTheirValuesAndSlopes) {
  constexpr double kA = 0.3;
  const Cases cases{
      {"[exp(a), log(a), log10(a), log1p(a), expm1(a), sqrt(a), abs(-a)]",
       {std::exp(kA), std::log(kA), std::log10(kA), std::log1p(kA), std::expm1(kA), std::sqrt(kA),
        kA}},
      {"[sin(a), cos(a), tan(a), asin(a), acos(a), atan(a), atan2(a, -b)]",
       {std::sin(kA), std::cos(kA), std::tan(kA), std::asin(kA), std::acos(kA), std::atan(kA),
        std::atan2(kA, -2)}},
      {"[sinh(a), cosh(a), tanh(a), erf(a), erfc(a), lgamma(a), a^b]",
       {std::sinh(kA), std::cosh(kA), std::tanh(kA), std::erf(kA), std::erfc(kA),
        std::log(std::tgamma(kA)), 0.09}},
      {"inv_logit([a, -1000 * b, 1000 * b])", {1 / (1 + std::exp(-kA)), 0, 1}},
      {"logaddexp([a, -inf, 1000], b)", {std::log(std::exp(kA) + std::exp(2)), 2, 1000}},
      {"floor([a, -a])", {0, -1}},
      {"[min(a * x), max(a * x), min(b, 5, a)]", {0.3, 1.2, 0.3}},
      {"max(a * x, 0.5)", {0.5, 0.6, 1.2}},
      {"ifelse(x > 1, log(b * (x - 1)), a)", {0.3, std::log(2), std::log(6)}},
      {"[sum(b * x), mean(b * M), sum(a), mean(u)]", {14, 7, 0.3, 15}},
      {"cumsum(b * x)", {2, 6, 14}},
      {"(x - 1)^b", {0, 1, 9}},
      {"sqrt(b * (x - 1))", {0, std::sqrt(2), std::sqrt(6)}},
      {"interp([0, 1 + a, 3, 9], x, [b, 4, 0])", {2, 2.6, 2, 0}},
      {"interp(a, [1, 0], u)", {17}}};
  expect_values(cases);
  expect_gradients(cases);
}

TEST(Formulas, SpecialFunctionsMatchTheirTables) {
  // Abramowitz and Stegun, tables 5.1, 9.1 and 9.8.
  const Cases cases{{"[exp1(b), expi(b)]", {0.04890051070806112, 4.954234356001890}},
                    {"besselj([0, 1], b)", {0.2238907791412357, 0.5767248077568734}},
                    {"bessely([0, 1], b)", {0.5103756726497451, -0.1070324315409375}},
                    {"besseli([0, 1], b)", {2.279585302336067, 1.590636854637329}},
                    {"besselk([0, 1], b)", {0.1138938727495334, 0.1398658818165224}},
                    {"besselj(a + 0.2, b)", {std::sin(2) / std::sqrt(std::numbers::pi)}},
                    {"[besselj(1, b * (x[1:2] - 1))[1], besseli(0, b * (x - 1))[1]]", {0, 1}},
                    {"logit(a)", {std::log(3.0 / 7)}}};
  expect_values(cases);
  expect_gradients(cases);
  const NamedRows undefined =
      derived_rows("[exp1(-b), besselk(0, -b), besselj(0.5, -b), besselj(1e9, b)]");
  for (const double value : undefined.values.values()) EXPECT_TRUE(std::isnan(value));
}

TEST(Formulas, ArrayFunctions) {
  const double odds = std::exp(2);
  const Cases cases{
      {"diff(b * x)", {2, 4}},
      {"sd(u)", {std::sqrt(50)}},
      {"logsumexp([1000, 1000 + b, -inf]) - 1000", {std::log1p(odds)}},
      {"softmax([1000, 1000 + b])", {1 / (1 + odds), odds / (1 + odds)}},
      {"softmax([[0, b], [900, 900]])", {1 / (1 + odds), odds / (1 + odds), 0.5, 0.5}},
      {"linspace(a, b, 3)", {0.3, 1.15, 2}},
      {"b * identity(2)", {2, 0, 0, 2}},
      {"reshape(b * M, 3, 2)[2]", {6, 8}},
      {"flatten(b * M)[4]", {8}},
      {"[row_sums(b * M), column_sums(M)]", {12, 30, 5, 7, 9}},
      {"sum_by(b * x, site) + u", {20, 24}},
      {"interp_step([0, 1, 1 + a, 2, 4, 9], x, [a, b, 7])", {0.3, 0.3, 0.3, 2, 7, 7}}};
  expect_values(cases);
  expect_gradients(cases);
  EXPECT_THAT(derived_rows("sum_by(x, site)").names, testing::ElementsAre("f[north]", "f[south]"));
}

TEST(Formulas, FunctionsRootsAndIntegralsBindTheirOwnNames) {
  const Cases cases{{"hill(x, b, 2)", {0.2, 0.5, 0.8}},
                    {"shifted(0.7) + cosh2()", {0.5 + std::cosh(2)}},
                    {"integral(area(s), s, 0, b)", {1}},
                    {"root(z^2 - b * x, z, 0, 10)", {std::sqrt(2), 2, std::sqrt(8)}},
                    {"root(b^2 - a, b, 0, b)", {std::sqrt(0.3)}},
                    {"integral(z * x, z, a, b * x)", {1.955, 15.91, 127.82}},
                    {"integral(sum(u * exp(-z * [a, b])), z, 0, inf)", {10 / 0.3 + 10}},
                    {"integral(integral(b * z * s, s, 0, z * x), z, 0, 1)", {0.25, 1, 4}},
                    {"root(integral(b * s, s, 0, z * x) - 1, z, 0, 5)", {1, 0.5, 0.25}},
                    {"integral(interp(z, [0, 4], u), z, 0, x)", {11.25, 25, 60}},
                    {"integral(b, z, 0, x)", {2, 4, 8}}};
  expect_values(cases);
  expect_gradients(cases);
  EXPECT_THAT(derived_rows("root(z - u, z, 0, 99)").names,
              testing::ElementsAre("f[north]", "f[south]"));
}

TEST(Formulas, ANamedFormulaMayUseAnIntegralsVariable) {
  EXPECT_NEAR(log_likelihood_of("model.decay = 'exp(-2 * z)'\n"
                                "likelihood.log_density = 'integral(decay, z, 0, inf)'"),
              0.5, 1e-12);
}

TEST(Formulas, AFunctionKeepsTheDatasCentreInAPrediction) {
  const Problem problem = problem_from(R"toml(
    data = { x = [1, 3], y = [0, 0] }
    functions."centred(v)" = "v - mean(v)"
    likelihood.y = "normal(centred(x), 1)"
    predict.x = [10, 20]
  )toml");
  Random random(1);
  const Prediction found =
      problem.candidates[0]->predict(Matrix(0, 1), problem.prediction_inputs, random);
  expect_close(found.observed[0].centre.values(), {8, 18}, 0);
}

TEST(Formulas, ANewFunctionsNameMayBeAParameters) {
  EXPECT_EQ(
      log_likelihood_of("prior = { sd = 2, root = 3, diff = 4, recurrence = 5, functions = 6 }\n"
                        "likelihood.log_density = 'sd + root + diff + recurrence + functions'"),
      20);
}

TEST(Formulas, AMistakenFunctionIsExplained) {
  std::string doubling = "'f0(x)' = 'x'\n";
  for (int k = 1; k < 40; ++k)
    doubling += fmt::format("'f{0}(x)' = 'f{1}(x) + f{1}(x + 1)'\n", k, k - 1);
  for (const auto& [functions, message] : std::vector<std::pair<std::string, std::string>>{
           {"f = 'x'", "with its arguments"},
           {"'f(x + 1)' = 'x'", "with its arguments"},
           {"'f(x, x)' = 'x'", "two arguments are called 'x'"},
           {"'f(x)' = 'x'\n'f(y)' = 'y'", "two functions called 'f'"},
           {"'f(x)' = 'g(x)'\n'g(x)' = 'f(x)'", "f → g → f"},
           {"'gamma(x)' = 'x'", "is a distribution"},
           {"'f39(x)' = 'x + k'", "unknown name 'k'"},
           {"'f39(x, k)' = 'x'", "takes 2 arguments, not 1"},
           {"'f39(a)' = 'root(x^3 == a, x, 0, 5)'", "left - right"},
           {doubling, "more than 100000 times"}}) {
    EXPECT_THAT(refusal_of("likelihood.log_density = 'f39(1)'\n[functions]\n" + functions),
                testing::HasSubstr(message));
  }
}

TEST(Formulas, VectorsAndMatrices) {
  const Cases cases{{"M @ (b * x)", {34, 76}},
                    {"[a, b] @ M", {8.3, 10.6, 12.9}},
                    {"M @ transpose(b * M)", {28, 64, 64, 154}},
                    {"diag([a, b])", {0.3, 0, 0, 2}},
                    {"diag([[a, 1], [5, b]])", {0.3, 2}},
                    {"(b * M)[2, 3]", {12}},
                    {"(b * M)[2][1]", {8}},
                    {"M[2]", {4, 5, 6}},
                    {"M[1:2, 3]", {3, 6}},
                    {"(b * x)[2:3] - x[1:2]", {3, 6}},
                    {"x[[3, 3, 1]]", {4, 4, 1}},
                    {"[a, x, u]", {0.3, 1, 2, 4, 10, 20}},
                    {"transpose([x, x^2]) @ [a, b]", {2.3, 8.6, 33.2}}};
  expect_values(cases);
  expect_gradients(cases);
  EXPECT_THAT(derived_rows("[u, u]").names,
              testing::ElementsAre("f[1,north]", "f[1,south]", "f[2,north]", "f[2,south]"));
}

TEST(Formulas, GroupsAreFoundByLabelAndNumbersByPosition) {
  const Cases cases{{"u[site]", {10, 20, 10}},
                    {"(a + b * u)[site]", {20.3, 40.3, 20.3}},
                    {"u['south'] - u[1]", {10}},
                    {"v[year]", {7, 8, 7}},
                    {"[v[1], v['2021'], v[2], v['2']]", {7, 7, 8, 8}},
                    {"b * (site == 'north')", {2, 0, 2}},
                    {"site != 'north' or year == 3", {0, 1, 0}}};
  expect_values(cases);
  expect_gradients(cases);
  EXPECT_THAT(derived_rows("exp(u / b)").names, testing::ElementsAre("f[north]", "f[south]"));
}

TEST(Formulas, CovarianceKernels) {
  const auto matrix = [](double correlation) {
    return Vector{0.09, 0.09 * correlation, 0.09 * correlation, 0.09};
  };
  const double r3 = 1.5 * std::numbers::sqrt3;
  const double r5 = 1.5 * std::sqrt(5);
  const Cases cases{{"rbf([1, 4], a, b)", matrix(std::exp(-1.125))},
                    {"matern32([1, 4], a, b)", matrix((1 + r3) * std::exp(-r3))},
                    {"matern52([1, 4], a, b)", matrix((1 + r5 + r5 * r5 / 3) * std::exp(-r5))},
                    {"matern32([b, 5], a, 2)", matrix((1 + r3) * std::exp(-r3))},
                    {"rbf([[0, 0], [3, 4]], a, b)", matrix(std::exp(-25.0 / 8))},
                    {"rbf([[0, 0], [3, 4]], a, [3, b])", matrix(std::exp(-2.5))}};
  expect_values(cases);
  expect_gradients(cases);
}

TEST(Formulas, SlipsAreExplained) {
  for (const auto& [formula, message] : std::vector<std::pair<std::string, std::string>>{
           {"2 a", "a product needs a *"},
           {"a +", "the formula ends where"},
           {"(a + b", "')'"},
           {"a = b", "to compare, write =="},
           {"a && b", "write and, or, not"},
           {"a − b", "plain ASCII"},
           {"0 < a < 1", "comparisons do not chain"},
           {"sqr(a)", "did you mean 'sqrt'"},
           {"exp(a, b)", "exp takes 1 argument, not 2"},
           {"2 * normal(0, 1)", "is a distribution"},
           {"x + u", "a vector of length 3 meets a vector of length 2"},
           {"u + v", "different groups"},
           {"x @ M", "do not fit a matrix product"},
           {"x[0]", "from 1 to the length, 3"},
           {"x[1.5]", "not a whole number"},
           {"x[3:2]", "this range is empty"},
           {"x[1:a]", "must be a constant"},
           {"x[1, 1]", "cannot take 2 indices"},
           {"a[1]", "this is a scalar"},
           {"u['nort']", "did you mean 'north'"},
           {"x[site]", "declared with 'by'"},
           {"site * 2", "a column of text"},
           {"root(z - 1, 2, 0, 1)", "the variable's name"},
           {"root(a - 1, z, 0, 1)", "does not use 'z'"},
           {"root(z - a, z, 0, inf)", "must be finite"},
           {"integral(cumsum(z * x), z, 0, 1)", "mixes its elements"},
           {"diff(a)", "two elements or more"},
           {"reshape(x, 2, 2)", "cannot fill a 2 × 2 matrix"},
           {"linspace(0, 1, b)", "constant whole number"},
           {"identity(1e5)", "limit on size"},
           {"sum_by(x, 2 * x)", "the column of their groups"},
           {"f + 1", "'f' depends on itself"}}) {
    EXPECT_THAT(refusal_of(deriving(formula)), testing::HasSubstr(message)) << formula;
  }
}

}  // namespace
}  // namespace retrodict::impl
