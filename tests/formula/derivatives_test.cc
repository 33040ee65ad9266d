#include "formula/derivatives.h"

#include <gtest/gtest.h>

#include "core/linalg.h"
#include "core/random.h"
#include "formula/build.h"
#include "formula/tape.h"

namespace retrodict::impl {
namespace {

/// Checks both modes against central differences at random points of (0.1, 0.9)⁴.
void check_derivatives(const std::function<Node(Node)>& function) {
  constexpr size_t kPoints = 20;
  constexpr double kStep = 1e-6;
  Graph graph;
  const Node x = graph.input(4);
  const Node y = function(x);
  const Node direction = graph.input(4);
  const Node weight = graph.input(y.size());
  Random random(3);
  Matrix points(4, kPoints, random.uniforms(4 * kPoints));
  for (double& value : points.values()) value = 0.1 + 0.8 * value;
  const Matrix directions = random.normals(4, kPoints);
  const Matrix weights = random.normals(y.size(), kPoints);

  const Tape value({x}, {y});
  const Matrix above = points + kStep * directions;
  const Matrix below = points - kStep * directions;
  const Matrix expected = (0.5 / kStep) * (value({&above})[0] - value({&below})[0]);
  const std::vector<Matrix> got = Tape(
      {x, direction, weight}, {push_forward({y}, {x}, {direction})[0],
                               pull_back({y}, {weight}, {x})[0]})({&points, &directions, &weights});
  for (size_t p = 0; p < kPoints; ++p) {
    const double tolerance = 1e-6 * (1 + norm(expected.column(p)));
    ASSERT_LT(norm(got[0].column(p) - expected.column(p)), tolerance);
    ASSERT_NEAR(dot(got[1].column(p), directions.column(p)),
                dot(expected.column(p), weights.column(p)), tolerance);
  }
}

TEST(Derivatives, OfEveryElementwiseOperation) {
  for (int code = int(Op::add); code < int(Op::select); ++code) {
    SCOPED_TRACE(code);
    const Op op = Op(code);
    if (op >= Op::negate) {
      check_derivatives([&](Node x) { return apply(op, {x}); });
    } else {
      check_derivatives([&](Node x) { return apply(op, {slice(x, 0, 3), slice(x, 3, 1)}); });
      check_derivatives([&](Node x) { return sum(apply(op, {slice(x, 0, 2), slice(x, 2, 2)})); });
    }
  }
}

TEST(Derivatives, OfOperationsThatMoveElements) {
  check_derivatives([](Node x) { return cumsum(concatenate({square(x), sum(x), exp(x)})); });
  check_derivatives([](Node x) { return gather(x, Indices{3, 3, 0}) * sum(x * x); });
  check_derivatives([](Node x) { return diagonal_matrix(log_add_exp(x, softplus(x - 0.5))); });
  check_derivatives([](Node x) { return interpolate(2 * x, cumsum(x), square(x)); });
  check_derivatives([](Node x) { return gradient(sum(exp(x * sum(x))), {x})[0]; });
}

TEST(Derivatives, OfMatrixOperations) {
  const auto factor = [](Node x) {
    return cholesky(matmul(x, transpose(x, 4, 1), 4, 1, 4) + diagonal_matrix(x), 4);
  };
  check_derivatives(factor);
  check_derivatives([&](Node x) { return solve_lower(factor(x), exp(x), 4); });
  check_derivatives([&](Node x) { return solve_lower(factor(x), factor(exp(x)), 4, true); });
  check_derivatives([](Node x) { return matmul(x, exp(x), 2, 2, 2); });
}

TEST(Derivatives, ABranchNotTakenCannotPoisonThem) {
  check_derivatives([](Node x) { return select(less(x, 0.5), x, sqrt(x - 0.5) * log(x - 0.4)); });
}

}  // namespace
}  // namespace retrodict::impl
