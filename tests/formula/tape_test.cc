#include "formula/tape.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/instruction_set.h"
#include "core/linalg.h"
#include "core/random.h"
#include "formula/build.h"

namespace retrodict::impl {
namespace {

double unless_nan(double a, double b, double value) {
  return std::isnan(a) || std::isnan(b) ? kNaN : value;
}

struct ScalarRule {
  Op op;
  size_t arguments;
  double (*value)(double, double);
};

#define UNARY(name)                                            \
  ScalarRule {                                                 \
    Op::name, 1, [](double a, double) { return std::name(a); } \
  }
#define BINARY(name, value)                                 \
  ScalarRule {                                              \
    Op::name, 2, [](double a, double b) { return (value); } \
  }
const ScalarRule kRules[] = {UNARY(abs),
                             UNARY(sqrt),
                             UNARY(floor),
                             UNARY(exp),
                             UNARY(expm1),
                             UNARY(log),
                             UNARY(log10),
                             UNARY(log1p),
                             UNARY(sin),
                             UNARY(cos),
                             UNARY(tan),
                             UNARY(asin),
                             UNARY(acos),
                             UNARY(atan),
                             UNARY(sinh),
                             UNARY(cosh),
                             UNARY(tanh),
                             UNARY(erf),
                             UNARY(erfc),
                             BINARY(add, a + b),
                             BINARY(subtract, a - b),
                             BINARY(multiply, a* b),
                             BINARY(divide, a / b),
                             BINARY(times, a == 0 || b == 0 ? 0 : a * b),
                             BINARY(pow, std::pow(a, b)),
                             BINARY(atan2, std::atan2(a, b)),
                             BINARY(min, unless_nan(a, b, std::min(a, b))),
                             BINARY(max, unless_nan(a, b, std::max(a, b))),
                             BINARY(less, unless_nan(a, b, a < b)),
                             BINARY(less_equal, unless_nan(a, b, a <= b)),
                             BINARY(equal, unless_nan(a, b, a == b))};

testing::AssertionResult agrees(double got, double expected) {
  if ((std::isnan(got) && std::isnan(expected)) || got == expected ||
      std::abs(got - expected) <= 1e-14 * std::abs(expected) + 1e-307) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << got << " is not " << expected;
}

TEST(Tape, EveryInstructionSetAgreesWithScalarArithmetic) {
  Vector values{kNaN};
  for (const double size :
       {0.0, 5e-324, 1e-300, 1e-9, 0.5, 1.0, 2.0, 3.7, 26.0, 700.0, 750.0, 1e9, 1e300, kInfinity}) {
    values.insert(values.end(), {size, -size});
  }
  Matrix a(1, values.size() * values.size());
  Matrix b = a;
  for (size_t i = 0; i < a.cols(); ++i) {
    a(0, i) = values[i / values.size()];
    b(0, i) = values[i % values.size()];
  }
  for (const InstructionSet set : available_instruction_sets()) {
    const PinnedInstructionSet pinned(set);
    for (const ScalarRule& rule : kRules) {
      Graph graph;
      const std::vector<Node> inputs{graph.input(1), graph.input(1)};
      const Node result = apply(rule.op, {inputs.begin(), inputs.begin() + rule.arguments});
      const Matrix got = Tape(inputs, {result})({&a, &b})[0];
      for (size_t i = 0; i < a.cols(); ++i) {
        ASSERT_TRUE(agrees(got(0, i), rule.value(a(0, i), b(0, i))))
            << "set " << int(set) << ", op " << int(rule.op) << " at " << a(0, i) << ", "
            << b(0, i);
      }
    }
  }
}

TEST(Tape, RowsOfAnyLengthGiveTheSameSumsInAnyBatch) {
  Random random(1);
  for (const InstructionSet set : available_instruction_sets()) {
    const PinnedInstructionSet pinned(set);
    for (const size_t rows : {2, 13, 700, 3001}) {
      const Vector data = random.normals(rows);
      Indices group(rows);
      for (size_t& g : group) g = random.below(3);
      Graph graph;
      const Node levels = graph.input(3);
      const Node misfit = gather(levels, group) - graph.constant(data);
      const Node centred = misfit - sum(misfit) / rows;
      const Node by_group = scatter(centred, graph.constant(Vector(group.begin(), group.end())), 3);
      const Tape tape({levels}, {sum(square(centred)), by_group, misfit});
      for (const size_t points : {1, 5, 70}) {
        const Matrix batch = random.normals(3, points);
        const std::vector<Matrix> got = tape({&batch});
        for (size_t p = 0; p < points; ++p) {
          Vector expected(rows);
          for (size_t i = 0; i < rows; ++i) expected[i] = batch(group[i], p) - data[i];
          ASSERT_EQ(got[2].column(p), expected);
          expected = expected - Vector(rows, sum(expected) / rows);
          ASSERT_NEAR(got[0](0, p), dot(expected, expected), 1e-12 * rows);
          double second = 0;
          for (size_t i = 0; i < rows; ++i) second += group[i] == 1 ? expected[i] : 0;
          ASSERT_NEAR(got[1](1, p), second, 1e-12 * rows);
        }
      }
    }
  }
}

/// One of the six ways to combine two values by arithmetic.
template <class Value>
Value combined(size_t way, Value a, Value b) {
  if (way < 3) return way == 0 ? a + b : way == 1 ? a - b : b - a;
  return way == 3 ? a * b : way == 4 ? a / b : b / a;
}

TEST(Tape, ChainsOfArithmeticRoundAsSeparateStepsDo) {
  Random random(3);
  for (const InstructionSet set : available_instruction_sets()) {
    const PinnedInstructionSet pinned(set);
    for (const size_t rows : {1, 3, 8, 13, 100, 1500}) {
      for (const size_t points : {1, 9, 70}) {
        Graph graph;
        const Vector data = random.normals(rows);
        const std::vector<Node> operands{graph.input(rows), graph.input(1), graph.constant(data)};
        const Matrix vectors = random.normals(rows, points);
        const Matrix scalars = random.normals(1, points);
        Node node = -operands[0];
        Matrix expected = -1.0 * vectors;
        for (int link = 0; link < 12; ++link) {
          const size_t way = random.below(6);
          const size_t k = random.below(3);
          // A fresh operand's memory is free for the chain's own result.
          const bool fresh = random.below(4) == 0;
          node = combined(way, node, fresh ? abs(operands[k]) : operands[k]);
          for (size_t i = 0; i < rows * points; ++i) {
            const double other =
                Vector{vectors.values()[i], scalars(0, i % points), data[i / points]}[k];
            expected.values()[i] =
                combined(way, expected.values()[i], fresh ? std::abs(other) : other);
          }
        }
        const Vector got =
            Tape({operands[0], operands[1]}, {node})({&vectors, &scalars})[0].values();
        for (size_t i = 0; i < got.size(); ++i) {
          if (!std::isfinite(expected.values()[i])) continue;
          ASSERT_EQ(got[i], expected.values()[i]) << rows << " rows, " << points << " points";
        }
      }
    }
  }
}

TEST(Tape, SolvesADifferentSystemInEachLane) {
  constexpr size_t kSize = 5;
  Graph graph;
  const Node root = graph.input(kSize * kSize);
  const Node b = graph.input(kSize * 2);
  const Node matrix = matmul(root, transpose(root, kSize, kSize), kSize, kSize, kSize) +
                      graph.constant(Matrix::identity(kSize).values());
  const Node lower = cholesky(matrix, kSize);
  const Node x = solve_lower(lower, solve_lower(lower, b, kSize), kSize, true);
  const Tape tape({root, b}, {matmul(matrix, x, kSize, kSize, 2)});
  Random random(2);
  for (const InstructionSet set : available_instruction_sets()) {
    const PinnedInstructionSet pinned(set);
    for (const size_t points : {1, 40}) {
      const Matrix roots = random.normals(kSize * kSize, points);
      const Matrix sides = random.normals(kSize * 2, points);
      EXPECT_LT(norm((tape({&roots, &sides})[0] - sides).values()), 1e-11);
    }
  }
}

TEST(Tape, InterpolationIsLinearInsideAndLevelOutside) {
  Graph graph;
  const Node x = graph.input(1);
  const Tape tape({x},
                  {interpolate(x, graph.constant({0, 1, 1, 3}), graph.constant({2, 4, 0, 1}))});
  const Matrix at = Matrix::from_rows({{-5, 0, 0.25, 1, 2, 3, 9, 0.5, 0.5}});
  EXPECT_EQ(tape({&at})[0].values(), (Vector{2, 2, 2.5, 0, 0.5, 1, 1, 3, 3}));
}

TEST(Graph, SharesEqualExpressionsAndFoldsConstants) {
  Graph graph;
  const Node x = graph.input(2);
  EXPECT_EQ(exp(x * 2), exp(2 * x));
  EXPECT_TRUE(sum(square(graph.constant({3, 4}))).is(25));
  EXPECT_TRUE(substitute({sum(x * x)}, {{x, graph.constant({1, 2})}})[0].is(5));
}

}  // namespace
}  // namespace retrodict::impl
