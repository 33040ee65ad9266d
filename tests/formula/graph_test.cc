#include <gtest/gtest.h>

#include <cmath>

#include "core/random.h"
#include "formula/build.h"
#include "formula/intervals.h"
#include "formula/tape.h"

namespace retrodict::impl {
namespace {

TEST(Graph, ADigestIsOfTheExpressionAndNotOfTheGraph) {
  Graph first, second;
  const Node x = first.input("x", 2), y = first.input("y", 2);
  const Node v = second.input("y", 2), u = second.input("x", 2);
  EXPECT_EQ(digest_of({exp(x) * y + 2}), digest_of({exp(u) * v + 2}));
  EXPECT_NE(digest_of({exp(x) * y + 2}), digest_of({exp(u) * v + 3}));
  EXPECT_NE(digest_of({x - y}), digest_of({v - u}));
  EXPECT_NE(digest_of({first.input(2)}), digest_of({second.input(2)}));
}

TEST(Graph, ShedsFoldedConstantsAndWorksThemOutAgain) {
  constexpr size_t kSize = 500'000, kBytes = kSize * sizeof(double);
  Graph graph;
  const Node ones = graph.constant(Vector(kSize, 1.0));
  std::vector<Node> folded;
  for (int k = 2; k < 30; ++k) {
    folded.push_back(sqrt(ones * (k * k)));
    graph.shed();
  }
  EXPECT_LT(graph.constant_bytes(), 12 * kBytes);  // of 57
  EXPECT_EQ(folded[0].values(), Vector(kSize, 2.0));
  const Node x = graph.input(kSize);
  const Matrix point(kSize, 1, 1.0);
  EXPECT_EQ(Tape({x}, {sum(x * folded[1])})({&point})[0](0, 0), 3.0 * kSize);
}

TEST(Intervals, HoldEveryValueOfEveryOperation) {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    Graph graph;
    const Node x = graph.input(3), y = graph.input(3);
    std::vector<Node> outputs{sum(x * y),
                              sum(x * x),
                              cumsum(x),
                              concatenate({x, y}),
                              gather(x, Indices{2, 0}),
                              matmul(x, y, 3, 1, 3),
                              select(less(x, 0), x, y)};
    for (const Op op : {Op::add, Op::subtract, Op::multiply, Op::divide, Op::times, Op::pow,
                        Op::min, Op::max, Op::atan2, Op::less, Op::less_equal, Op::equal})
      outputs.push_back(apply(op, {x, y}));
    for (const Op op : {Op::negate, Op::abs,   Op::sqrt, Op::floor, Op::exp, Op::expm1, Op::log,
                        Op::log10,  Op::log1p, Op::sin,  Op::cos,   Op::tan, Op::asin,  Op::acos,
                        Op::atan,   Op::sinh,  Op::cosh, Op::tanh,  Op::erf, Op::erfc})
      outputs.push_back(apply(op, {x}));

    std::map<Node, Intervals> ranges;
    std::map<Node, Matrix> points;
    for (const Node input : {x, y}) {
      Matrix& values = points[input] = Matrix(3, 50);
      for (size_t i = 0; i < 3; ++i) {
        const double lower = 6 * random.uniform() - 4, upper = lower + 4 * random.uniform();
        ranges[input].push_back({lower, upper});
        for (double& value : values.row(i)) value = lower + (upper - lower) * random.uniform();
        values(i, 0) = lower;
        values(i, 1) = upper;
      }
    }
    const std::vector<Intervals> enclosures = enclose(outputs, ranges);
    const std::vector<Matrix> values = Tape({x, y}, outputs)({&points[x], &points[y]});
    for (size_t k = 0; k < outputs.size(); ++k) {
      for (size_t i = 0; i < values[k].rows(); ++i) {
        const Interval range = enclosures[k][i % enclosures[k].size()];
        for (const double value : values[k].row(i))
          ASSERT_FALSE(value < range.lower || value > range.upper) << "output " << k;
      }
    }
  }
}

TEST(Intervals, AreTightWhereAVariableOccursOnce) {
  Graph graph;
  const Node x = graph.input(1);
  const Interval range = enclose({-square(exp(x) - 3)}, {{x, {{-kInfinity, 0}}}})[0][0];
  EXPECT_NEAR(range.lower, -9, 1e-12);
  EXPECT_NEAR(range.upper, -4, 1e-12);
}

}  // namespace
}  // namespace retrodict::impl
