#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "core/random.h"
#include "formula/build.h"
#include "formula/derivatives.h"
#include "formula/loops/calculus.h"
#include "formula/loops/scan.h"
#include "formula/tape.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

Matrix values_at(Node input, Node output, const Matrix& points) {
  return Tape({input}, {output})({&points})[0];
}

/// A nonlinear scan with a vector, a lag, a captured vector, data and a sequence that varies.
Node tangled_scan(Node p, size_t steps, bool backward) {
  Graph& graph = p.graph();
  const Node data = graph.constant(Random(steps).uniforms(steps));
  const Node pair = graph.input(2), lag = graph.input(1), older = graph.input(1);
  const Node datum = graph.input(1), drive = graph.input(1);
  const Scanned found = scan(
      {.steps = steps,
       .carried = {pair, lag, older},
       .initial = {slice(p, 1, 2), graph.constant(0.5), slice(p, 0, 1)},
       .next = {apply(Op::sin, {pair * slice(p, 0, 2) + older}) * datum, sum(pair) * drive, lag},
       .slices = {datum, drive},
       .sequences = {data, data * slice(p, 2, 1)},
       .emitted = {pair * lag},
       .backward = backward});
  return concatenate({found.emitted[0], found.last[0], found.last[2]});
}

Node nested_calculus(Node p) {
  const Node x = p.graph().input(1), z = p.graph().input(1);
  const Node area = integral(sum(exp(-z * slice(p, 0, 2))), z, slice(p, 2, 1) - 1, x);
  return root(area - slice(p, 2, 1), x, p.graph().constant(-3), p.graph().constant(9));
}

TEST(Scan, MatchesAPlainLoopAtEveryWidth) {
  constexpr size_t kSteps = 7;
  const Vector data = Random(kSteps).uniforms(kSteps);
  for (const size_t count : {1, 8, 70}) {
    Graph graph;
    const Node p = graph.input(3);
    const Matrix points = points_near({0.4, 0.7, 0.9}, 0.3, count);
    const Matrix found = values_at(p, tangled_scan(p, kSteps, false), points);
    for (size_t c = 0; c < count; ++c) {
      const Vector at = points.column(c);
      Vector pair{at[1], at[2]}, expected(2 * kSteps);
      double lag = 0.5, older = at[0];
      for (size_t r = 0; r < kSteps; ++r) {
        const double total = pair[0] + pair[1];
        for (size_t e = 0; e < 2; ++e) {
          expected[e * kSteps + r] = pair[e] * lag;
          pair[e] = std::sin(pair[e] * at[e] + older) * data[r];
        }
        older = std::exchange(lag, total * data[r] * at[2]);
      }
      append(expected, {pair[0], pair[1], older});
      expect_close(found.column(c), expected, 1e-13);
    }
  }
}

TEST(Scan, TakesNoMoreNodesForMoreSteps) {
  const auto nodes_for = [](size_t steps) {
    Graph graph;
    const Node p = graph.input(3);
    return ancestors(gradient(sum(tangled_scan(p, steps, false)), {p})).size();
  };
  EXPECT_EQ(nodes_for(10), nodes_for(3000));
}

TEST(Loops, DerivativesMatchDifferencesInBothModesAndToSecondOrder) {
  const std::vector<std::function<Node(Node)>> formulas{
      [](Node p) { return tangled_scan(p, 6, false); },
      [](Node p) { return tangled_scan(p, 1, false); },
      [](Node p) { return tangled_scan(p, 5, true); }, nested_calculus};
  for (const auto& formula : formulas) {
    Graph graph;
    const Node p = graph.input(3), y = formula(p), loss = sum(square(y));
    const Vector point = points_near({0.4, 0.7, 0.9}, 0.2, 1).values();
    const auto by_differences = [&](Node output) {
      return jacobian_by_differences([&](const Matrix& at) { return values_at(p, output, at); },
                                     point);
    };
    const auto exact = [&](Node output) {
      return values_at(p, output, Matrix::repeat(point, 9)).column(8);
    };
    const Node slope = gradient(loss, {p})[0];
    expect_close(exact(slope), by_differences(loss).values(), 1e-6);
    for (size_t k = 0; k < 3; ++k) {
      Vector direction(3);
      direction[k] = 1;
      for (const Node output : {y, slope}) {
        expect_close(exact(push_forward({output}, {p}, {graph.constant(direction)})[0]),
                     by_differences(output).column(k), 1e-6);
      }
    }
  }
}

double constant_of(Node (*solve)(Node, Node, Node, Node), const std::function<Node(Node)>& f,
                   double lower, double upper) {
  Graph graph;
  const Node x = graph.input(1);
  return solve(f(x), x, graph.constant(lower), graph.constant(upper)).values()[0];
}

TEST(Root, KeepsItsDigitsOrFails) {
  EXPECT_DOUBLE_EQ(constant_of(root, [](Node x) { return square(x) - 2; }, 2, 0), std::sqrt(2));
  EXPECT_DOUBLE_EQ(constant_of(root, [](Node x) { return square(x) - 1e-28; }, 0, 1), 1e-14);
  EXPECT_DOUBLE_EQ(constant_of(root, [](Node x) { return log(x) + 1; }, 0, 5), std::exp(-1));
  EXPECT_NEAR(constant_of(root, [](Node x) { return pow(x, 3); }, -1, 2), 0, 1e-100);
  EXPECT_EQ(constant_of(root, [](Node x) { return x - 1; }, 1, 2), 1);
  EXPECT_TRUE(std::isnan(constant_of(root, [](Node x) { return square(x) + 1; }, -1, 2)));
  EXPECT_TRUE(std::isnan(constant_of(root, [](Node x) { return 1 / (x - 0.3); }, -1, 2)));
  EXPECT_TRUE(std::isnan(constant_of(root, [](Node x) { return log(x); }, -1, 2)));
}

TEST(Integral, MatchesClosedFormsOrFails) {
  const auto expect_integral = [](const std::function<Node(Node)>& f, double lower, double upper,
                                  double expected) {
    EXPECT_NEAR(constant_of(integral, f, lower, upper) / expected, 1, 1e-7) << expected;
  };
  const double root_pi = std::sqrt(std::numbers::pi);
  expect_integral([](Node x) { return exp(x); }, 1, 0, 1 - std::numbers::e);
  expect_integral([](Node x) { return 1 / sqrt(x * (1 - x)); }, 0, 1, std::numbers::pi);
  expect_integral([](Node x) { return log(x); }, 0, 1, -1);
  expect_integral([](Node x) { return abs(x - 0.3); }, 0, 1, 0.29);
  expect_integral([](Node x) { return less(x, 0.3); }, 0, 1, 0.3);
  expect_integral([](Node x) { return apply(Op::cos, {200 * x}); }, 0, 1, std::sin(200) / 200);
  expect_integral([](Node x) { return exp(-square(x - 3)); }, -kInfinity, kInfinity, root_pi);
  expect_integral([](Node x) { return exp(x); }, -kInfinity, 0, 1);
  expect_integral([](Node x) { return pow(x, -1.5); }, 1, kInfinity, 2);
  for (const double scale : {1e-9, 1e-4, 1e5, 1e9})
    expect_integral([&](Node x) { return exp(-x / scale); }, 0, kInfinity, scale);
  EXPECT_TRUE(std::isnan(constant_of(integral, [](Node x) { return 1 / x; }, 0, 1)));
  EXPECT_TRUE(std::isnan(constant_of(integral, [](Node x) { return 1 / x; }, 1, kInfinity)));
}

}  // namespace
}  // namespace retrodict::impl
