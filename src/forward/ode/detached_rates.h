#pragma once

#include "forward/ode/function.h"

namespace retrodict::impl {

/// A copy of the rates on a graph of its own, from which derivatives that most runs never need are
/// compiled later.
struct DetachedRates {
  DetachedRates(const OdeArguments& given, const std::vector<Node>& formulas) {
    std::vector<Node> theirs, own;
    const auto new_input = [&](Node input) {
      theirs.push_back(input);
      return own.emplace_back(graph.input(input.size()));
    };
    arguments.time = new_input(given.time);
    for (const Node state : given.states) arguments.states.push_back(new_input(state));
    for (const Node input : given.inputs) arguments.inputs.push_back(new_input(input));
    rates = transplant(formulas, theirs, own);
  }

  Graph graph;
  OdeArguments arguments;
  std::vector<Node> rates;
};

}  // namespace retrodict::impl
