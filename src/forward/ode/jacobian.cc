#include "forward/ode/jacobian.h"

#include "formula/build.h"
#include "formula/derivatives.h"

namespace retrodict::impl {

RateJacobian::RateJacobian(const OdeArguments& arguments, const std::vector<Node>& rates) {
  std::vector<Node> theirs, own;
  const auto new_input = [&](Node input) {
    theirs.push_back(input);
    return own.emplace_back(graph_.input(input.size()));
  };
  arguments_.time = new_input(arguments.time);
  for (const Node state : arguments.states) arguments_.states.push_back(new_input(state));
  for (const Node input : arguments.inputs) arguments_.inputs.push_back(new_input(input));
  rates_ = transplant(rates, theirs, own);
}

const OdeFunction& RateJacobian::function(const JacobianBand& band) {
  const std::scoped_lock lock(graph_.mutex);
  if (function_) return *function_;
  std::vector<Node> columns;
  for (size_t first = 0; first < band.period(); ++first) {
    Vector comb(band.order.size());
    for (size_t place = first; place < comb.size(); place += band.period())
      comb[band.order[place]] = 1;
    std::vector<Node> sources, directions;
    auto next = comb.begin();
    for (const Node state : arguments_.states) {
      Vector part(next, next + state.size());
      next += state.size();
      if (std::ranges::count(part, 1.0) == 0) continue;
      sources.push_back(state);
      directions.push_back(graph_.constant(std::move(part)));
    }
    append(columns, push_forward(rates_, sources, directions));
  }
  append(columns, push_forward(rates_, {arguments_.time}, {graph_.constant(1)}));
  return function_.emplace(arguments_, columns);
}

}  // namespace retrodict::impl
