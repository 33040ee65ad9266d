#include "reductions/groups/restrict.h"

#include <algorithm>

#include "formula/build.h"

namespace retrodict::impl::groups {
namespace {

/// Beyond it the plain gather serves, so that a long formula cannot exhaust the stack.
constexpr size_t kMostDepth = 200;

class Restriction {
 public:
  Node of(Node node, const Indices& elements, size_t depth) {
    if (node.size() == 1) return spread(node, elements.size());
    if (depth == kMostDepth) return gather(node, elements);
    const auto key = std::pair(node, elements);
    if (const auto known = done_.find(key); known != done_.end()) return known->second;
    return done_[key] = pushed_down(node, elements, depth + 1);
  }

 private:
  Node pushed_down(Node node, const Indices& elements, size_t depth) {
    std::vector<Node> arguments = node.arguments();
    if (is_elementwise(node.op())) {
      for (Node& argument : arguments) {
        if (argument.size() > 1) argument = of(argument, elements, depth);
      }
      return spread(rebuild(node, arguments), elements.size());
    }
    const bool has_positions = node.op() == Op::gather || node.op() == Op::scatter;
    if (!has_positions || !arguments[1].is_constant()) return gather(node, elements);
    const Vector& positions = arguments[1].values();
    return node.op() == Op::gather ? of_gather(arguments[0], positions, elements, depth)
                                   : of_scatter(arguments[0], positions, elements, depth);
  }

  /// Each of the source's elements is worked out once, however many rows read it.
  Node of_gather(Node source, const Vector& positions, const Indices& elements, size_t depth) {
    Indices read;
    for (const size_t e : elements) read.push_back(static_cast<size_t>(positions[e]));
    Indices distinct = sorted_distinct(read);
    for (size_t& one : read) one = std::ranges::lower_bound(distinct, one) - distinct.begin();
    return gather(of(source, distinct, depth), read);
  }

  Node of_scatter(Node source, const Vector& positions, const Indices& elements, size_t depth) {
    const Indices distinct = sorted_distinct(elements);
    const auto place_of = [&](size_t e) {
      return std::ranges::lower_bound(distinct, e) - distinct.begin();
    };
    Indices senders, order;
    Vector places;
    for (size_t e = 0; e < positions.size(); ++e) {
      const auto position = static_cast<size_t>(positions[e]);
      if (!std::ranges::binary_search(distinct, position)) continue;
      senders.push_back(e);
      places.push_back(place_of(position));
    }
    Graph& graph = source.graph();
    if (senders.empty()) return graph.constant(Vector(elements.size()));
    for (const size_t e : elements) order.push_back(place_of(e));
    return gather(scatter(of(source, senders, depth), graph.constant(places), distinct.size()),
                  order);
  }

  static Indices sorted_distinct(Indices values) {
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
    return values;
  }

  std::map<std::pair<Node, Indices>, Node> done_;
};

}  // namespace

Node restrict_to(Node node, const Indices& elements) { return Restriction().of(node, elements, 0); }

}  // namespace retrodict::impl::groups
