#include "forward/ode/function.h"

#include "formula/derivatives.h"

namespace retrodict::impl {
namespace {

Indices sizes_of(const std::vector<Node>& nodes) {
  Indices sizes;
  for (const Node node : nodes) sizes.push_back(node.size());
  return sizes;
}

std::vector<Node> joined(std::vector<Node> first, const std::vector<Node>& second) {
  append(first, second);
  return first;
}

Tape derivative_tape(const OdeArguments& arguments, const std::vector<Node>& results) {
  const std::vector<Node> sources = joined(arguments.states, arguments.inputs);
  std::vector<Node> directions;
  directions.reserve(sources.size());
  for (const Node source : sources) directions.push_back(source.graph().input(source.size()));
  return {joined(joined({arguments.time}, sources), directions),
          joined(results, push_forward(results, sources, directions))};
}

}  // namespace

size_t element_count(const std::vector<Node>& nodes) {
  size_t count = 0;
  for (const Node node : nodes) count += node.size();
  return count;
}

OdeFunction::OdeFunction(const OdeArguments& arguments, const std::vector<Node>& results)
    : size_(element_count(results)),
      state_sizes_(sizes_of(arguments.states)),
      input_sizes_(sizes_of(arguments.inputs)),
      result_sizes_(sizes_of(results)),
      plain_(joined(joined({arguments.time}, arguments.states), arguments.inputs), results),
      with_derivative_(derivative_tape(arguments, results)) {}

OdeFunction::Port OdeFunction::port(size_t width, bool derivative) const {
  Port port{(derivative ? with_derivative_ : plain_).block(width)};
  port.time = port.block.input(0);
  const auto add = [&](auto& pointers, auto* first, size_t size) {
    for (size_t e = 0; e < size; ++e) pointers.push_back(first + e * width);
  };
  size_t input = 1, output = 0;
  for (int half = 0; half < (derivative ? 2 : 1); ++half) {
    for (const size_t size : state_sizes_) add(port.states, port.block.input(input++), size);
    for (const size_t size : input_sizes_) add(port.inputs, port.block.input(input++), size);
    for (const size_t size : result_sizes_) add(port.results, port.block.output(output++), size);
  }
  return port;
}

void OdeFunction::Port::set_states(const double* values, size_t lane) {
  for (size_t e = 0; e < states.size(); ++e) states[e][lane] = values[e];
}

void OdeFunction::Port::set_inputs(const double* values, size_t lane) {
  for (size_t e = 0; e < inputs.size(); ++e) inputs[e][lane] = values[e];
}

}  // namespace retrodict::impl
