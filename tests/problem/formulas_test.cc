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
           {"f + 1", "'f' depends on itself"}}) {
    EXPECT_THAT(refusal_of(deriving(formula)), testing::HasSubstr(message)) << formula;
  }
}

}  // namespace
}  // namespace retrodict::impl
