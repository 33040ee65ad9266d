#include "formula/inexact.h"

#include <algorithm>

#include "formula/build.h"

namespace retrodict::impl {
namespace {

/// Running error analysis (Higham, Accuracy and Stability of Numerical Algorithms, section 3.3): a
/// value's error is at most its magnitude times the input's relative error, to first order.
class Magnitudes {
 public:
  Magnitudes(Node x, Node input) {
    for (const Node node : ancestors({x})) {
      const auto known = [&](Node argument) { return inexact(argument); };
      if (node == input || std::ranges::any_of(node.arguments(), known))
        cancels_[node] = may_cancel(node);
    }
  }

  bool inexact(Node node) const { return cancels_.contains(node); }
  /// Whether its magnitude may exceed its absolute value.
  bool cancels(Node node) const { return inexact(node) && cancels_.at(node); }

  Node magnitude(Node x) {
    for (const auto& [node, cancelling] : cancels_) {
      if (cancelling) found_[node] = from_arguments(node);
    }
    return of(x);
  }

 private:
  bool may_cancel(Node node) const {
    const std::vector<Node> arguments = node.arguments();
    const auto has_negative = [](Node argument) {
      return argument.is_constant() && std::ranges::min(argument.values()) < 0;
    };
    const bool inherits =
        std::ranges::any_of(arguments, [&](Node argument) { return cancels(argument); });
    switch (node.op()) {
      case Op::subtract:
      case Op::negate:
        return true;
      case Op::add:
      case Op::multiply:
      case Op::dot:
      case Op::matmul:
        return inherits || std::ranges::any_of(arguments, has_negative);
      case Op::divide:
      case Op::gather:
      case Op::scatter:
        return cancels(arguments[0]);
      case Op::min:
      case Op::max:
      case Op::select:
      case Op::sum:
      case Op::cumsum:
      case Op::concatenate:
        return inherits;
      default:
        return false;
    }
  }

  Node of(Node node) const {
    if (cancels(node)) return found_.at(node);
    return inexact(node) ? abs(node) : spread(node.graph().constant(0), node.size());
  }

  Node from_arguments(Node node) const {
    std::vector<Node> x = node.arguments();
    switch (node.op()) {
      case Op::negate:
        return of(x[0]);
      case Op::add:
      case Op::subtract:
      case Op::min:
      case Op::max:
        return of(x[0]) + of(x[1]);
      case Op::multiply:
      case Op::dot:
      case Op::matmul: {
        Node total = node.graph().constant(0);
        if (inexact(x[0])) total = total + rebuild(node, {of(x[0]), abs(x[1])});
        return inexact(x[1]) ? total + rebuild(node, {abs(x[0]), of(x[1])}) : total;
      }
      case Op::divide:
        return of(x[0]) / abs(x[1]);
      case Op::gather:
      case Op::scatter:
        return rebuild(node, {of(x[0]), x[1]});
      case Op::select:
        return select(x[0], of(x[1]), of(x[2]));
      default:
        for (Node& part : x) part = of(part);
        return rebuild(node, x);
    }
  }

  std::map<Node, bool> cancels_;  ///< for each node that depends on the input
  std::map<Node, Node> found_;
};

}  // namespace

Node Inexact::at_least_zero(Node x) const {
  if (!input || x.is_constant()) return x;
  Magnitudes magnitudes(x, input);
  if (!magnitudes.cancels(x)) return x;
  return select(less(x, 0) * less(-x, relative_error * magnitudes.magnitude(x)), -x, x);
}

Node Inexact::at_most_one(Node x) const {
  if (!input || !depends_on(x, {input})) return x;
  const Node error = relative_error * Magnitudes(x, input).magnitude(x);
  return select(less(1, x) * less(x, 1 + error), 2 - x, x);
}

}  // namespace retrodict::impl
