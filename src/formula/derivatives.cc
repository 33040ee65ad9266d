#include "formula/derivatives.h"

#include <algorithm>
#include <numbers>

#include "formula/build.h"
#include "formula/loops/loop.h"

namespace retrodict::impl {
namespace {

constexpr double kDifferenceStep = 1e-5;

Node special_partial(Node node, size_t which) {
  const std::shared_ptr<const Special> function = node.data().special;
  std::vector<Node> arguments = node.arguments();
  if (function->partial) {
    if (const Node known = function->partial(arguments, node, which)) return known;
  }
  const Node x = arguments[which];
  const Node step = kDifferenceStep * select(x, abs(x), 1);
  arguments[which] = x + step;
  const Node above = call(function, arguments);
  arguments[which] = x - step;
  return (above - call(function, arguments)) / (2 * step);
}

/// ∂y/∂(argument `which`) of an element-wise node y; none where it is zero.
Node partial(Node y, size_t which) {
  const Node one = y.graph().constant(1);
  const Node a = y.argument(0);
  const Node b = y.argument(y.data().arguments.size() - 1);
  const bool first = which == 0;
  // clang-format off
  switch (y.op()) {
    case Op::add: return one;
    case Op::subtract: return first ? one : -one;
    case Op::multiply:
    case Op::times: return first ? b : a;
    case Op::divide: return first ? 1 / b : -(y / b);
    case Op::pow: return first ? times(b, pow(a, b - 1)) : times(y, log(a));
    case Op::min: return first ? less_equal(a, b) : less(b, a);
    case Op::max: return first ? less_equal(b, a) : less(a, b);
    case Op::atan2: return (first ? b : -a) / (square(a) + square(b));
    case Op::negate: return -one;
    case Op::abs: return less(0, a) - less(a, 0);
    case Op::sqrt: return 0.5 / y;
    case Op::exp: return y;
    case Op::expm1: return exp(a);
    case Op::log: return 1 / a;
    case Op::log10: return std::numbers::log10e / a;
    case Op::log1p: return 1 / (1 + a);
    case Op::sin: return apply(Op::cos, {a});
    case Op::cos: return -apply(Op::sin, {a});
    case Op::tan: return 1 + square(y);
    case Op::asin: return 1 / sqrt(1 - square(a));
    case Op::acos: return -1 / sqrt(1 - square(a));
    case Op::atan: return 1 / (1 + square(a));
    case Op::sinh: return apply(Op::cosh, {a});
    case Op::cosh: return apply(Op::sinh, {a});
    case Op::tanh: return 1 - square(y);
    case Op::erf: return 2 * std::numbers::inv_sqrtpi * exp(-square(a));
    case Op::erfc: return -2 * std::numbers::inv_sqrtpi * exp(-square(a));
    case Op::special: return special_partial(y, which);
    default: return {};
  }
  // clang-format on
}

/// weight × slope, with signs and numbers drawn to the outside, where `total` finds them.
Node scaled(Node weight, Node slope) {
  if (weight.op() == Op::negate) return -scaled(weight.argument(0), slope);
  if (slope.op() == Op::negate) return -scaled(weight, slope.argument(0));
  return times(weight, slope);
}

Node reversed(Node x) {
  Indices positions(x.size());
  for (size_t i = 0; i < x.size(); ++i) positions[i] = x.size() - 1 - i;
  return gather(x, positions);
}

/// ½(S + Sᵀ) with S = L⁻ᵀ Φ(Lᵀ L̄) L⁻¹, where Φ keeps the lower triangle and halves the diagonal.
Node pull_through_cholesky(Node lower, Node weight) {
  const size_t n = lower.data().rows;
  Vector mask(n * n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j <= i; ++j) mask[i * n + j] = i == j ? 0.25 : 0.5;
  }
  const Node inner = matmul(transpose(lower, n, n), weight, n, n, n) * lower.graph().constant(mask);
  const Node half =
      solve_lower(lower, transpose(solve_lower(lower, inner, n, true), n, n), n, true);
  return half + transpose(half, n, n);
}

Node pull_through_matrix(Node y, Node weight, size_t which) {
  const NodeData& data = y.data();
  const Node a = y.argument(0);
  if (y.op() == Op::cholesky) return pull_through_cholesky(y, weight);
  if (y.op() == Op::matmul) {
    return which == 0 ? matmul(weight, transpose(y.argument(1), data.inner, data.cols), data.rows,
                               data.cols, data.inner)
                      : matmul(transpose(a, data.rows, data.inner), weight, data.inner, data.rows,
                               data.cols);
  }
  const bool transposed = y.op() == Op::solve_transposed;
  const Node solved = solve_lower(a, weight, data.rows, !transposed);
  if (which == 1) return solved;
  // Only the lower triangle means anything, which is all that a Cholesky factor's rule reads.
  return -matmul(transposed ? y : solved, transpose(transposed ? solved : y, data.rows, data.cols),
                 data.rows, data.cols, data.rows);
}

/// The weight that falls on one argument of y. A weight of size 1 stands for all elements.
Node pull_through(Node y, Node weight, size_t which) {
  const Node x = y.argument(which);
  if (is_elementwise(y.op())) {
    Node share;
    if (y.op() == Op::select) {
      // As a product, so that a branch of no weight stays out even if its own condition is NaN.
      const Node taken = select(y.argument(0), y.graph().constant(which == 1), which == 2);
      if (which > 0) share = scaled(weight, taken);
    } else if (const Node slope = partial(y, which)) {
      share = scaled(weight, slope);
    }
    return share && x.size() == 1 ? total(share, y.size()) : share;
  }
  if (y.op() == Op::sum) return weight;
  if (y.op() == Op::dot) return scaled(weight, y.argument(1 - which));
  if (y.op() == Op::locate || (which == 1 && (y.op() == Op::gather || y.op() == Op::scatter))) {
    return {};
  }
  if (y.op() == Op::gather && x.size() == 1) return total(weight, y.size());
  weight = spread(weight, y.size());
  if (y.op() == Op::gather) return scatter(weight, y.argument(1), x.size());
  if (y.op() == Op::scatter) return gather(weight, y.argument(1));
  if (y.op() == Op::cumsum) return reversed(cumsum(reversed(weight)));
  if (y.op() != Op::concatenate) return pull_through_matrix(y, weight, which);
  size_t first = 0;
  for (size_t k = 0; k < which; ++k) first += y.argument(k).size();
  return slice(weight, first, x.size());
}

/// The weight that falls on each of the wanted arguments of y; none where it is zero.
std::vector<Node> pull_through_all(Node y, Node weight, const std::vector<bool>& wanted) {
  if (y.op() == Op::loop) return y.data().loop->pull_back(y, spread(weight, y.size()), wanted);
  const bool squares =
      (y.op() == Op::multiply || y.op() == Op::dot) && y.argument(0) == y.argument(1);
  std::vector<Node> shares(wanted.size());
  for (size_t k = squares ? 1 : 0; k < wanted.size(); ++k) {
    if (wanted[k]) shares[k] = pull_through(y, squares ? 2 * weight : weight, k);
  }
  return shares;
}

}  // namespace

std::vector<Node> pull_back(const std::vector<Node>& outputs, const std::vector<Node>& weights,
                            const std::vector<Node>& sources) {
  const std::vector<Node> nodes = ancestors(outputs, sources);
  enum : char { kIdle, kSource, kVaries };
  std::vector<char> role(nodes.empty() ? 0 : nodes.back().id() + 1, kIdle);
  for (const Node source : sources) {
    if (source.id() < role.size()) role[source.id()] = kSource;
  }
  for (const Node node : nodes) {
    const auto varies = [&](std::uint32_t id) { return role[id] != kIdle; };
    if (role[node.id()] == kIdle && std::ranges::any_of(node.data().arguments, varies)) {
      role[node.id()] = kVaries;
    }
  }

  std::vector<Node> weight_of(role.size());
  const auto add = [&](Node node, Node weight) {
    Node& sum = weight_of[node.id()];
    if (weight) sum = sum ? sum + weight : weight;
  };
  for (size_t k = 0; k < outputs.size(); ++k) add(outputs[k], weights[k]);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const Node weight = weight_of[node->id()];
    if (!weight || role[node->id()] != kVaries) continue;
    std::vector<bool> wanted;
    for (const std::uint32_t id : node->data().arguments) wanted.push_back(role[id] != kIdle);
    const std::vector<Node> shares = pull_through_all(*node, weight, wanted);
    for (size_t k = 0; k < shares.size(); ++k) {
      if (wanted[k]) add(node->argument(k), shares[k]);
    }
  }

  std::vector<Node> results;
  for (const Node source : sources) {
    const Node weight = source.id() < role.size() ? weight_of[source.id()] : Node{};
    results.push_back(spread(weight ? weight : source.graph().constant(0), source.size()));
  }
  return results;
}

std::vector<Node> gradient(Node scalar, const std::vector<Node>& sources) {
  return pull_back({scalar}, {scalar.graph().constant(1)}, sources);
}

std::vector<Node> push_forward(const std::vector<Node>& outputs, const std::vector<Node>& sources,
                               const std::vector<Node>& directions) {
  // Reverse mode is linear in its weights, so reverse mode over it is forward mode.
  std::vector<Node> weights;
  weights.reserve(outputs.size());
  for (const Node output : outputs) weights.push_back(output.graph().input(output.size()));
  return pull_back(pull_back(outputs, weights, sources), directions, weights);
}

}  // namespace retrodict::impl
