#pragma once

// Arithmetic on nodes. Sizes must agree, or be 1: the layer above checks users' formulas.

#include "formula/graph.h"

namespace retrodict::impl {

/// An element-wise operation, simplified where that changes no value.
Node apply(Op op, std::vector<Node> arguments);
Node call(std::shared_ptr<const Special> function, const std::vector<Node>& arguments);
/// The same operation as `node` on other arguments. Only those that it takes element by element
/// may change their size.
Node rebuild(Node node, const std::vector<Node>& arguments);

#define RETRODICT_NODE_BINARY(name, op)                                         \
  inline Node name(Node a, Node b) { return apply(Op::op, {a, b}); }            \
  inline Node name(Node a, double b) { return name(a, a.graph().constant(b)); } \
  inline Node name(double a, Node b) { return name(b.graph().constant(a), b); }
RETRODICT_NODE_BINARY(operator+, add)
RETRODICT_NODE_BINARY(operator-, subtract)
RETRODICT_NODE_BINARY(operator*, multiply)
RETRODICT_NODE_BINARY(operator/, divide)
RETRODICT_NODE_BINARY(times, times)
RETRODICT_NODE_BINARY(pow, pow)
RETRODICT_NODE_BINARY(min, min)
RETRODICT_NODE_BINARY(max, max)
RETRODICT_NODE_BINARY(less, less)
RETRODICT_NODE_BINARY(less_equal, less_equal)
RETRODICT_NODE_BINARY(equal, equal)
#undef RETRODICT_NODE_BINARY

inline Node operator-(Node x) { return apply(Op::negate, {x}); }
inline Node abs(Node x) { return apply(Op::abs, {x}); }
inline Node sqrt(Node x) { return apply(Op::sqrt, {x}); }
inline Node exp(Node x) { return apply(Op::exp, {x}); }
inline Node expm1(Node x) { return apply(Op::expm1, {x}); }
inline Node log(Node x) { return apply(Op::log, {x}); }
inline Node log1p(Node x) { return apply(Op::log1p, {x}); }
inline Node square(Node x) { return x * x; }
inline Node select(Node condition, Node yes, Node no) {
  return apply(Op::select, {condition, yes, no});
}
inline Node select(Node condition, Node yes, double no) {
  return select(condition, yes, yes.graph().constant(no));
}

Node log_add_exp(Node a, Node b);
/// log(1 + eˣ)
Node softplus(Node x);
Node inv_logit(Node x);

Node sum(Node x);
/// The sum of `count` terms given by `x`, spread if its size is 1. Scalar factors and shifts are
/// moved out of the loop, from up to `depth` operations deep, which may change the rounding.
Node total(Node x, size_t count, size_t depth = 8);
/// The least or the greatest element, for `Op::min` or `Op::max`.
Node fold_elements(Op op, Node x);
Node cumsum(Node x);
/// `x` at `size` elements: itself, or its one element repeated.
Node spread(Node x, size_t size);
Node gather(Node x, Node positions);
Node gather(Node x, const Indices& positions);
Node slice(Node x, size_t first, size_t count);
Node scatter(Node x, Node positions, size_t size);
Node concatenate(const std::vector<Node>& parts);
/// Among two or more rising knots, the interval that holds x, from 0 to knots − 2.
Node locate(Node x, Node knots);
/// Linear between rising knots, level beyond them.
Node interpolate(Node x, Node knots, Node values);

Node transpose(Node matrix, size_t rows, size_t cols);
Node matmul(Node a, Node b, size_t rows, size_t inner, size_t cols);
Node cholesky(Node matrix, size_t rows);
Node solve_lower(Node lower, Node b, size_t rows, bool transposed = false);
Node diagonal(Node matrix, size_t rows);
Node diagonal_matrix(Node entries);

}  // namespace retrodict::impl
