#include "formula/build.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace retrodict::impl {
namespace {

constexpr double kLargestUnrolledPower = 16;

Node make_node(NodeData data, const std::vector<Node>& arguments) {
  data.arguments.reserve(arguments.size());
  for (const Node argument : arguments) data.arguments.push_back(argument.id());
  return arguments[0].graph().make(std::move(data));
}

size_t common_size(const std::vector<Node>& arguments) {
  size_t size = 1;
  for (const Node argument : arguments) size = std::max(size, argument.size());
  return size;
}

bool is_number(Node x) { return x.is_constant() && x.size() == 1; }

Node whole_power(Node x, unsigned power) {
  if (power == 1) return x;
  const Node even = square(whole_power(x, power / 2));
  return power % 2 == 0 ? even : even * x;
}

Node simpler_power(Node x, double power) {
  if (power == 0.5) return sqrt(x);
  if (power == -0.5) return 1 / sqrt(x);
  if (power == 0 || power != std::floor(power) || std::abs(power) > kLargestUnrolledPower)
    return {};
  const Node positive = whole_power(x, static_cast<unsigned>(std::abs(power)));
  return power > 0 ? positive : 1 / positive;
}

Node simpler_product(Op op, Node a, Node b) {
  if (is_number(b)) std::swap(a, b);
  if (a.is(1)) return b;
  if (a.is(-1)) return -b;
  if (op != Op::times || !is_number(a)) return {};
  if (a.is(0)) return spread(a, b.size());
  return std::isfinite(a.values()[0]) ? a * b : Node{};
}

/// A cheaper node for the same value, or none.
Node simpler(Op op, const std::vector<Node>& arguments) {
  const Node a = arguments[0];
  const Node b = arguments.back();
  switch (op) {
    case Op::add:
      if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
      if (b.op() == Op::negate) return a - b.argument(0);
      return a.op() == Op::negate ? b - a.argument(0) : Node{};
    case Op::subtract:
      if (b.op() == Op::negate) return a + b.argument(0);
      return b.is(0) ? a : a.is(0) ? -b : Node{};
    case Op::multiply:
    case Op::times:
      return simpler_product(op, a, b);
    case Op::divide:
      return b.is(1) ? a : Node{};
    case Op::pow:
      return is_number(b) && !a.is_constant() ? simpler_power(a, b.values()[0]) : Node{};
    case Op::negate:
      return a.op() == Op::negate ? a.argument(0) : Node{};
    case Op::log:
      return a.op() == Op::exp ? a.argument(0) : Node{};
    case Op::select:
      if (!is_number(a) || std::isnan(a.values()[0])) return {};
      return spread(a.is(0) ? b : arguments[1], common_size(arguments));
    default:
      return {};
  }
}

/// The part of a concatenation that holds exactly these positions, or none.
Node whole_part(Node x, const Vector& positions) {
  if (x.size() < positions.size()) return {};
  for (size_t i = 1; i < positions.size(); ++i) {
    if (positions[i] != positions[0] + i) return {};
  }
  if (x.size() == positions.size()) return x;
  if (x.op() != Op::concatenate) return {};
  size_t first = 0;
  for (const Node part : x.arguments()) {
    if (first == positions[0] && part.size() == positions.size()) return part;
    first += part.size();
  }
  return {};
}

Node position_node(Graph& graph, const Indices& positions) {
  return graph.constant(Vector(positions.begin(), positions.end()));
}

Node diagonal_positions(Graph& graph, size_t rows) {
  Indices positions(rows);
  for (size_t i = 0; i < rows; ++i) positions[i] = i * (rows + 1);
  return position_node(graph, positions);
}

}  // namespace

Node apply(Op op, std::vector<Node> arguments) {
  if (const Node node = simpler(op, arguments)) return node;
  const bool commutes = op == Op::add || op == Op::multiply || op == Op::times;
  if (commutes && arguments[1] < arguments[0]) std::swap(arguments[0], arguments[1]);
  return make_node({.op = op, .size = common_size(arguments)}, arguments);
}

Node call(std::shared_ptr<const Special> function, const std::vector<Node>& arguments) {
  return make_node(
      {.op = Op::special, .size = common_size(arguments), .special = std::move(function)},
      arguments);
}

Node rebuild(Node node, const std::vector<Node>& arguments) {
  if (node.op() == Op::special) return call(node.data().special, arguments);
  if (is_elementwise(node.op())) return apply(node.op(), arguments);
  if (node.op() == Op::locate) return locate(arguments[0], arguments[1]);
  if (node.op() == Op::gather) return gather(arguments[0], arguments[1]);
  NodeData data = node.data();
  data.arguments.clear();
  return make_node(std::move(data), arguments);
}

Node log_add_exp(Node a, Node b) {
  // The gap is taken as 0 between equal values, so that two infinities give no NaN.
  const Node a_leads = less(b, a);
  const Node high = select(a_leads, a, b);
  const Node gap = select(a_leads, b, a) - high;
  return high + log1p(exp(select(apply(Op::is_nan, {gap}), a.graph().constant(0), gap)));
}

Node softplus(Node x) {
  const Node positive = less(0, x);
  return select(positive, x, 0) + log1p(exp(select(positive, -x, x)));
}

Node inv_logit(Node x) { return 1 / (1 + exp(min(-x, 700))); }

Node sum(Node x) {
  if (x.size() == 1) return x;
  if (x.op() == Op::multiply && x.argument(0).size() == x.argument(1).size()) {
    return make_node({.op = Op::dot}, x.arguments());
  }
  return make_node({.op = Op::sum}, {x});
}

Node total(Node x, size_t count, size_t depth) {
  if (x.size() == 1) return static_cast<double>(count) * x;
  if (depth == 0) return sum(x);
  if (x.op() == Op::negate) return -total(x.argument(0), count, depth - 1);
  if (x.data().arguments.size() != 2 || !is_elementwise(x.op())) return sum(x);
  const Node a = x.argument(0);
  const Node b = x.argument(1);
  const bool hoists = a.size() == 1 || b.size() == 1 || a.is_constant() || b.is_constant();
  if ((x.op() == Op::add || x.op() == Op::subtract) && hoists) {
    return apply(x.op(), {total(a, count, depth - 1), total(b, count, depth - 1)});
  }
  if (x.op() == Op::multiply && a.size() == 1) return a * total(b, count, depth - 1);
  if ((x.op() == Op::multiply || x.op() == Op::divide) && b.size() == 1) {
    return apply(x.op(), {total(a, count, depth - 1), b});
  }
  return sum(x);
}

Node fold_elements(Op op, Node x) {
  while (x.size() > 1) {
    const size_t half = (x.size() + 1) / 2;
    x = apply(op, {slice(x, 0, half), slice(x, x.size() - half, half)});
  }
  return x;
}

Node cumsum(Node x) {
  return x.size() == 1 ? x : make_node({.op = Op::cumsum, .size = x.size()}, {x});
}

Node spread(Node x, size_t size) { return x.size() == size ? x : gather(x, Indices(size, 0)); }

Node gather(Node x, Node positions) {
  if (positions.is_constant()) {
    if (const Node part = whole_part(x, positions.values())) return part;
  }
  return make_node({.op = Op::gather, .size = positions.size()}, {x, positions});
}

Node gather(Node x, const Indices& positions) {
  return gather(x, position_node(x.graph(), positions));
}

Node slice(Node x, size_t first, size_t count) {
  Indices positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return gather(x, positions);
}

Node scatter(Node x, Node positions, size_t size) {
  return make_node({.op = Op::scatter, .size = size}, {spread(x, positions.size()), positions});
}

Node concatenate(const std::vector<Node>& parts) {
  if (parts.size() == 1) return parts[0];
  size_t size = 0;
  for (const Node part : parts) size += part.size();
  return make_node({.op = Op::concatenate, .size = size}, parts);
}

Node locate(Node x, Node knots) {
  return make_node({.op = Op::locate, .size = x.size()}, {x, knots});
}

Node interpolate(Node x, Node knots, Node values) {
  if (knots.size() == 1) return values + 0 * x;
  const Node at = locate(x, knots);
  const Node left = gather(knots, at);
  const Node right = gather(knots, at + 1);
  const Node share = select(less(x, right), max((x - left) / (right - left), 0), 1);
  const Node low = gather(values, at);
  return low + share * (gather(values, at + 1) - low);
}

Node transpose(Node matrix, size_t rows, size_t cols) {
  Indices positions;
  positions.reserve(rows * cols);
  for (size_t c = 0; c < cols; ++c) {
    for (size_t r = 0; r < rows; ++r) positions.push_back(r * cols + c);
  }
  return gather(matrix, positions);
}

Node matmul(Node a, Node b, size_t rows, size_t inner, size_t cols) {
  if (a.size() == 1 || b.size() == 1) return a * b;
  if (rows * cols == 1) return sum(a * b);
  return make_node(
      {.op = Op::matmul, .size = rows * cols, .rows = rows, .inner = inner, .cols = cols}, {a, b});
}

Node cholesky(Node matrix, size_t rows) {
  if (rows == 1) return sqrt(matrix);
  return make_node({.op = Op::cholesky, .size = rows * rows, .rows = rows}, {matrix});
}

Node solve_lower(Node lower, Node b, size_t rows, bool transposed) {
  if (rows == 1) return b / lower;
  return make_node({.op = transposed ? Op::solve_transposed : Op::solve,
                    .size = b.size(),
                    .rows = rows,
                    .cols = b.size() / rows},
                   {lower, b});
}

Node diagonal(Node matrix, size_t rows) {
  return gather(matrix, diagonal_positions(matrix.graph(), rows));
}

Node diagonal_matrix(Node entries) {
  const size_t rows = entries.size();
  return scatter(entries, diagonal_positions(entries.graph(), rows), rows * rows);
}

}  // namespace retrodict::impl
