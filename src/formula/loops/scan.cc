#include "formula/loops/scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formula/build.h"
#include "formula/derivatives.h"
#include "formula/loops/loop.h"

namespace retrodict::impl {
namespace {

std::vector<Node> nodes_between(const std::vector<Node>& nodes, size_t first, size_t last) {
  return {nodes.begin() + first, nodes.begin() + last};
}

/// Its arguments are the initial values, the sequences and what the body captured. The body gives
/// the next values, then those to emit. The result holds each emitted sequence, then the last
/// values.
class ScanLoop final : public Loop {
 public:
  ScanLoop(LoopBody given, const Scan& definition)
      : Loop(std::move(given),
             fmt::format("scan {} {} {} {}", definition.steps, definition.carried.size(),
                         definition.slices.size(), definition.backward)),
        steps(definition.steps),
        carried(definition.carried.size()),
        bound(carried + definition.slices.size()),
        backward(definition.backward) {}

  std::unique_ptr<LoopRun> bind(std::vector<StepOperand> operands, double* out,
                                size_t width) const override;
  std::vector<Node> pull_back(Node result, Node weight,
                              const std::vector<bool>& wanted) const override;
  Node unrolled(const std::vector<Node>& arguments, size_t most_steps) const override;

  double nanoseconds(size_t width) const override {
    constexpr double kMove = 1.5;
    const size_t moves = bound - carried + body.outputs().size();
    return steps * (body.tape().block_nanoseconds(width) + kMove * moves);
  }

  std::string_view failure() const override {
    for (const Node node : ancestors(body.outputs())) {
      if (node.op() == Op::loop) return node.data().loop->failure();
    }
    return "a step of the recurrence that is undefined or overflows";
  }

  size_t size() const {
    size_t total = 0;
    for (size_t k = 0; k < body.outputs().size(); ++k)
      total += body.outputs()[k].size() * (k < carried ? 1 : steps);
    return total;
  }

  /// A result, or a weight on one, in its parts.
  Scanned split(Node whole) const {
    Scanned parts;
    size_t first = 0;
    const auto take = [&](size_t count) { return slice(whole, (first += count) - count, count); };
    for (size_t k = carried; k < body.outputs().size(); ++k)
      parts.emitted.push_back(take(body.outputs()[k].size() * steps));
    for (size_t k = 0; k < carried; ++k) parts.last.push_back(take(body.outputs()[k].size()));
    return parts;
  }

  const size_t steps, carried, bound;
  const bool backward;

 private:
  /// What was carried into each step, as sequences.
  std::vector<Node> history(Node result, const std::vector<Node>& variables) const;
};

class ScanRun final : public LoopRun {
 public:
  ScanRun(const ScanLoop& loop, std::vector<StepOperand> operands, double* out, size_t width)
      : loop_(loop),
        block_(loop.body.tape().block(width)),
        operands_(std::move(operands)),
        width_(width) {
    const std::vector<Node>& outputs = loop.body.outputs();
    for (size_t k = loop.carried; k < loop.bound; ++k) {
      for (size_t e = 0; e < loop.body.inputs()[k].size(); ++e)
        loads_.push_back({&operands_[k], e * loop.steps, block_.input(k) + e * width});
    }
    for (size_t k = loop.carried; k < outputs.size(); ++k) {
      for (size_t e = 0; e < outputs[k].size(); ++e, out += loop.steps * width)
        stores_.push_back({block_.output(k) + e * width, out});
    }
    // A next value that is a carried one, as in a lag, must be read before that is overwritten.
    const bool staged = std::any_of(outputs.begin(), outputs.begin() + loop.carried,
                                    [](Node next) { return next.op() == Op::input; });
    std::vector<Move> second;
    for (size_t k = 0; k < loop.carried; ++k) {
      for (size_t e = 0; e < outputs[k].size(); ++e, out += width) {
        double* const input = block_.input(k) + e * width;
        carries_.push_back({block_.output(k) + e * width, staged ? out : input});
        if (staged) second.push_back({out, input});
        finals_.push_back({input, out});
      }
    }
    append(carries_, second);
  }

  void run() override {
    for (size_t k = 0; k < operands_.size(); ++k) {
      if (k < loop_.carried || k >= loop_.bound) load_whole(operands_[k], width_, block_.input(k));
    }
    for (size_t done = 0; done < loop_.steps; ++done) {
      const size_t step = loop_.backward ? loop_.steps - 1 - done : done;
      for (const Load& load : loads_) load_element(*load.from, load.first + step, width_, load.to);
      block_.run();
      for (const Move& move : stores_) copy_lanes(move.from, width_, move.to + step * width_);
      for (const Move& move : carries_) copy_lanes(move.from, width_, move.to);
    }
    for (const Move& move : finals_) copy_lanes(move.from, width_, move.to);
  }

 private:
  struct Load {
    const StepOperand* from;
    size_t first;
    double* to;
  };
  struct Move {
    const double* from;
    double* to;
  };
  const ScanLoop& loop_;
  Tape::Block block_;
  std::vector<StepOperand> operands_;
  size_t width_;
  std::vector<Load> loads_;
  std::vector<Move> stores_, carries_, finals_;
};

std::unique_ptr<LoopRun> ScanLoop::bind(std::vector<StepOperand> operands, double* out,
                                        size_t width) const {
  return std::make_unique<ScanRun>(*this, std::move(operands), out, width);
}

Node ScanLoop::unrolled(const std::vector<Node>& arguments, size_t most_steps) const {
  std::vector<Node> inputs = arguments;
  std::vector<std::vector<Node>> emitted(body.outputs().size() - carried);
  const size_t count = std::min(steps, most_steps);
  for (size_t done = 0; done < count; ++done) {
    for (size_t k = carried; k < bound; ++k) {
      Indices positions(body.inputs()[k].size(), backward ? steps - 1 - done : done);
      for (size_t e = 0; e < positions.size(); ++e) positions[e] += e * steps;
      inputs[k] = gather(arguments[k], positions);
    }
    const std::vector<Node> outputs = body.at(inputs);
    std::copy_n(outputs.begin(), carried, inputs.begin());
    for (size_t k = 0; k < emitted.size(); ++k) emitted[k].push_back(outputs[carried + k]);
  }
  std::vector<Node> parts;
  for (std::vector<Node>& by_step : emitted) {
    if (backward) std::ranges::reverse(by_step);
    const size_t size = by_step[0].size();
    Indices positions(size * count);
    for (size_t i = 0; i < positions.size(); ++i) positions[i] = i % count * size + i / count;
    parts.push_back(gather(concatenate(by_step), positions));
  }
  append(parts, nodes_between(inputs, 0, carried));
  return concatenate(parts);
}

std::vector<Node> ScanLoop::history(Node result, const std::vector<Node>& variables) const {
  const std::vector<Node> states = nodes_between(body.inputs(), 0, carried);
  const std::vector<Node> emitted = nodes_between(body.outputs(), carried, body.outputs().size());
  if (emitted == states) return split(result).emitted;
  const std::vector<Node> arguments = result.arguments();
  return scan({.steps = steps,
               .carried = nodes_between(variables, 0, carried),
               .initial = nodes_between(arguments, 0, carried),
               .next = substitute(nodes_between(body.at(variables), 0, carried),
                                  paired(variables, arguments, bound)),
               .slices = nodes_between(variables, carried, bound),
               .sequences = nodes_between(arguments, carried, bound),
               .emitted = nodes_between(variables, 0, carried),
               .backward = backward})
      .emitted;
}

/// The adjoint runs the other way. It carries the weight on each carried value, and the running
/// sum of that on each captured one.
std::vector<Node> ScanLoop::pull_back(Node result, Node weight,
                                      const std::vector<bool>& wanted) const {
  Graph& graph = result.graph();
  const std::vector<Node> arguments = result.arguments(), variables = body.variables(graph);
  const std::vector<Node> outputs = body.at(variables);
  std::vector<Node> weights, sources;
  weights.reserve(outputs.size());
  for (const Node output : outputs) weights.push_back(graph.input(output.size()));
  Indices places;
  for (size_t k = 0; k < variables.size(); ++k) {
    if (k < carried || wanted[k]) places.push_back(k);
  }
  sources = pick(variables, places);
  const std::vector<Node> shares =
      substitute(impl::pull_back(outputs, weights, sources), paired(variables, arguments, bound));

  const Scanned given = split(weight);
  Scan adjoint{.steps = steps,
               .carried = nodes_between(weights, 0, carried),
               .initial = given.last,
               .next = nodes_between(shares, 0, carried),
               .slices = nodes_between(weights, carried, weights.size()),
               .sequences = given.emitted,
               .backward = !backward};
  append(adjoint.slices, nodes_between(variables, carried, bound));
  append(adjoint.sequences, nodes_between(arguments, carried, bound));
  const std::vector<Node> states = nodes_between(variables, 0, carried);
  if (std::ranges::any_of(shares, [&](Node share) { return depends_on(share, states); })) {
    append(adjoint.slices, states);
    append(adjoint.sequences, history(result, variables));
  }
  for (size_t i = carried; i < places.size(); ++i) {
    if (places[i] < bound) {
      adjoint.emitted.push_back(shares[i]);
      continue;
    }
    adjoint.carried.push_back(graph.input(shares[i].size()));
    adjoint.initial.push_back(spread(graph.constant(0), shares[i].size()));
    adjoint.next.push_back(adjoint.carried.back() + shares[i]);
  }
  const Scanned found = scan(adjoint);
  auto emitted = found.emitted.begin(), last = found.last.begin();
  std::vector<Node> results(arguments.size());
  for (const size_t k : places) results[k] = k >= carried && k < bound ? *emitted++ : *last++;
  return results;
}

/// Null unless the node applies a scalar formula to each element of its sequences.
const ScanLoop* as_mapping(Node node) {
  const auto* loop = dynamic_cast<const ScanLoop*>(node.data().loop.get());
  return loop != nullptr && loop->carried == 0 && loop->steps == node.size() ? loop : nullptr;
}

/// The arguments from which a vector takes its elements one by one.
Indices streamed_arguments(Node node) {
  Indices places;
  const size_t count = node.data().arguments.size();
  const ScanLoop* mapping = as_mapping(node);
  for (size_t k = 0; k < count; ++k) {
    const bool spreads = node.op() == Op::gather && node.argument(0).size() == 1;
    if (is_elementwise(node.op()) || (mapping != nullptr && k < mapping->bound) ||
        (node.op() == Op::gather && k == (spreads && node.argument(1).is_constant() ? 0 : 1)) ||
        (node.op() == Op::locate && k == 0))
      places.push_back(k);
  }
  return places;
}

}  // namespace

Scanned scan(const Scan& definition) {
  Scan needed = definition;
  std::vector<Node> outputs = needed.next;
  append(outputs, needed.emitted);
  const std::vector<Node> reached = ancestors(outputs);
  for (size_t k = needed.slices.size(); k-- > 0;) {
    if (std::binary_search(reached.begin(), reached.end(), needed.slices[k])) continue;
    needed.slices.erase(needed.slices.begin() + k);
    needed.sequences.erase(needed.sequences.begin() + k);
  }
  std::vector<Node> bound = needed.carried, arguments = needed.initial;
  append(bound, needed.slices);
  append(arguments, needed.sequences);
  if (bound.empty()) {
    Scanned repeated;
    for (const Node value : needed.emitted) {
      Indices positions(value.size() * needed.steps);
      for (size_t i = 0; i < positions.size(); ++i) positions[i] = i / needed.steps;
      repeated.emitted.push_back(gather(value, positions));
    }
    return repeated;
  }
  const auto loop = std::make_shared<const ScanLoop>(LoopBody(bound, outputs, arguments), needed);
  return loop->split(call(loop, arguments, loop->size()));
}

Node OneElement::element_of(Node vector) {
  if (vector.size() == 1) return vector;
  const size_t place = std::ranges::find(sequences, vector) - sequences.begin();
  if (place < slices.size()) return slices[place];
  sequences.push_back(vector);
  return slices.emplace_back(
      vector.graph().input(fmt::format("[element] {}", vector.data().digest), 1));
}

Node OneElement::at_each(Node scalar) const {
  if (sequences.empty()) return scalar;
  return scan({.steps = sequences[0].size(),
               .slices = slices,
               .sequences = sequences,
               .emitted = {scalar}})
      .emitted[0];
}

std::optional<OneElement> one_element(Node f, Node x) {
  std::set<Node> varying{x};
  const std::vector<Node> nodes = ancestors({f}, {x});
  for (const Node node : nodes) {
    if (std::ranges::any_of(node.arguments(), [&](Node part) { return varying.contains(part); }))
      varying.insert(node);
  }
  std::set<Node> streamed{f};
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!streamed.contains(*node) || !varying.contains(*node) || node->size() == 1) continue;
    const Indices places = streamed_arguments(*node);
    if (places.empty()) return std::nullopt;
    for (const size_t k : places) streamed.insert(node->argument(k));
  }
  OneElement one;
  std::map<Node, Node> elements;
  for (const Node node : streamed) {
    if (node.size() == 1 || !varying.contains(node)) {
      elements[node] = one.element_of(node);
      continue;
    }
    std::vector<Node> parts = node.arguments();
    const Indices places = streamed_arguments(node);
    for (const size_t k : places) parts[k] = elements.at(parts[k]);
    if (const ScanLoop* mapping = as_mapping(node)) {
      elements[node] = mapping->body.at(parts)[0];
    } else {
      elements[node] = node.op() == Op::gather && places[0] == 0 ? parts[0] : rebuild(node, parts);
    }
  }
  one.value = elements.at(f);
  return one;
}

}  // namespace retrodict::impl
