#include "forward/ode/jacobian.h"

#include "formula/build.h"
#include "formula/derivatives.h"

namespace retrodict::impl {

RateJacobian::RateJacobian(const OdeArguments& arguments, const std::vector<Node>& rates) {
  std::map<Node, Node> copies;
  const auto new_input = [&](Node input) { return copies[input] = graph_.input(input.size()); };
  arguments_.time = new_input(arguments.time);
  for (const Node state : arguments.states) arguments_.states.push_back(new_input(state));
  for (const Node input : arguments.inputs) arguments_.inputs.push_back(new_input(input));
  for (const Node node : ancestors(rates)) {
    if (node.op() == Op::input) continue;
    std::vector<Node> parts = node.arguments();
    for (Node& part : parts) part = copies.at(part);
    copies[node] = node.is_constant() ? graph_.constant(node.values()) : rebuild(node, parts);
  }
  for (const Node rate : rates) rates_.push_back(copies.at(rate));
}

const OdeFunction& RateJacobian::function() {
  const std::scoped_lock lock(graph_.mutex);
  if (function_) return *function_;
  std::vector<Node> sources = arguments_.states, columns;
  sources.push_back(arguments_.time);
  for (const Node source : sources) {
    for (size_t e = 0; e < source.size(); ++e) {
      Vector unit(source.size());
      unit[e] = 1;
      append(columns, push_forward(rates_, {source}, {graph_.constant(std::move(unit))}));
    }
  }
  return function_.emplace(arguments_, columns);
}

}  // namespace retrodict::impl
