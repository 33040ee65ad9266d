#include "forward/ode/adjoint/rate_adjoint.h"

#include "formula/derivatives.h"

namespace retrodict::impl {

Tape RateAdjoint::compile(bool second_order) {
  const auto& [time, states, inputs] = own_.arguments;
  std::vector<Node> sources = states, moving = states, weights, along;
  append(sources, inputs);
  moving.push_back(time);
  for (const Node state : states) {
    weights.push_back(own_.graph.input(state.size()));
    along.push_back(own_.graph.input(state.size()));
  }
  along.push_back(own_.graph.input(1));
  std::vector<Node> all{time};
  for (const std::vector<Node>* part : {&sources, &weights, &along}) append(all, *part);
  return {all, pull_back(second_order ? push_forward(own_.rates, moving, along) : own_.rates,
                         weights, sources)};
}

RateAdjoint::Port RateAdjoint::port(size_t width, bool second_order) {
  const std::scoped_lock lock(own_.graph.mutex);
  std::optional<Tape>& tape = tapes_[second_order ? 1 : 0];
  if (!tape) tape = compile(second_order);
  Port port{tape->block(width)};
  const OdeArguments& arguments = own_.arguments;
  size_t input = 0, output = 0;
  const auto add = [&](auto& pointers, const std::vector<Node>& nodes, auto next) {
    for (const Node node : nodes) {
      auto* first = next();
      for (size_t e = 0; e < node.size(); ++e) pointers.push_back(first + e * width);
    }
  };
  const auto next_input = [&] { return port.block.input(input++); };
  const auto next_output = [&] { return port.block.output(output++); };
  port.time = next_input();
  add(port.states, arguments.states, next_input);
  add(port.inputs, arguments.inputs, next_input);
  add(port.weights, arguments.states, next_input);
  add(port.stage, arguments.states, next_input);
  port.drift = next_input();
  add(port.by_states, arguments.states, next_output);
  add(port.by_inputs, arguments.inputs, next_output);
  return port;
}

}  // namespace retrodict::impl
