#include "formula/graph.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "formula/build.h"
#include "formula/lowering.h"

namespace retrodict::impl {
namespace {

size_t hash_of(const NodeData& data) {
  size_t hash = static_cast<size_t>(data.op) + (data.size << 8);
  const auto mix = [&](size_t word) { hash = std::rotl((hash ^ word) * 0x9E3779B97F4A7C15, 29); };
  for (const std::uint32_t argument : data.arguments) mix(argument);
  if (data.values) {
    for (size_t i = 0; i < data.size; i += 1 + data.size / 16) {
      mix(std::bit_cast<size_t>((*data.values)[i]));
    }
  }
  return hash;
}

bool same_node(const NodeData& a, const NodeData& b) {
  return a.op == b.op && a.size == b.size && a.arguments == b.arguments && a.rows == b.rows &&
         a.cols == b.cols && a.special == b.special &&
         (!a.values || std::memcmp(static_cast<const void*>(a.values->data()), b.values->data(),
                                   a.size * sizeof(double)) == 0);
}

}  // namespace

std::vector<Node> Node::arguments() const {
  std::vector<Node> nodes;
  nodes.reserve(data().arguments.size());
  for (const std::uint32_t id : data().arguments) nodes.emplace_back(graph_, id);
  return nodes;
}

Node Graph::constant(Vector values) {
  const size_t size = values.size();
  return make({.size = size, .values = std::make_shared<const Vector>(std::move(values))});
}

Node Graph::input(size_t size) { return add({.op = Op::input, .size = size}); }

Node Graph::add(NodeData data) {
  nodes_.push_back(std::move(data));
  return {this, static_cast<std::uint32_t>(nodes_.size() - 1)};
}

Node Graph::make(NodeData data) {
  const size_t hash = hash_of(data);
  for (auto [known, end] = known_.equal_range(hash); known != end; ++known) {
    if (same_node(known->second.first, data)) return {this, known->second.second};
  }
  const auto is_constant = [&](std::uint32_t id) { return nodes_[id].op == Op::constant; };
  Node node;
  if (data.op != Op::constant && std::ranges::all_of(data.arguments, is_constant)) {
    std::vector<Node> arguments;
    for (const std::uint32_t id : data.arguments) arguments.emplace_back(this, id);
    node = constant(fold(data, arguments));
  } else {
    node = add(data);
  }
  known_.emplace(hash, std::pair{std::move(data), node.id()});
  return node;
}

std::string_view op_name(Op op) {
  constexpr std::string_view kNames[] = {"+",    "-",     "*",   "/",     "*",    "^",     "min",
                                         "max",  "atan2", "<",   "<=",    "==",   "-",     "abs",
                                         "sqrt", "floor", "exp", "expm1", "log",  "log10", "log1p",
                                         "sin",  "cos",   "tan", "asin",  "acos", "atan",  "sinh",
                                         "cosh", "tanh",  "erf", "erfc"};
  const auto index = static_cast<size_t>(op) - static_cast<size_t>(Op::add);
  return index < std::size(kNames) ? kNames[index] : "";
}

std::vector<Node> ancestors(const std::vector<Node>& outputs, const std::vector<Node>& stop) {
  if (outputs.empty()) return {};
  enum : char { kUnseen, kStop, kSeen };
  std::vector<char> state(std::max_element(outputs.begin(), outputs.end())->id() + 1, kUnseen);
  for (const Node node : stop) {
    if (node.id() < state.size()) state[node.id()] = kStop;
  }
  std::vector<Node> found;
  std::vector<Node> waiting = outputs;
  while (!waiting.empty()) {
    const Node node = waiting.back();
    waiting.pop_back();
    const char before = std::exchange(state[node.id()], kSeen);
    if (before != kSeen) found.push_back(node);
    if (before != kUnseen) continue;
    for (const std::uint32_t id : node.data().arguments) waiting.emplace_back(&node.graph(), id);
  }
  std::sort(found.begin(), found.end());
  return found;
}

bool depends_on(Node node, const std::vector<Node>& sources) {
  const std::vector<Node> needed = ancestors({node}, sources);
  return std::ranges::any_of(sources, [&](Node source) {
    return std::binary_search(needed.begin(), needed.end(), source);
  });
}

std::vector<Node> substitute(const std::vector<Node>& outputs, std::map<Node, Node> replacements) {
  std::vector<Node> replaced;
  replaced.reserve(replacements.size());
  for (const auto& [old, _] : replacements) replaced.push_back(old);
  const auto replace = [&](std::vector<Node> nodes) {
    for (Node& node : nodes) {
      if (const auto found = replacements.find(node); found != replacements.end()) {
        node = found->second;
      }
    }
    return nodes;
  };
  for (const Node node : ancestors(outputs, replaced)) {
    if (replacements.contains(node)) continue;
    const std::vector<Node> before = node.arguments();
    const std::vector<Node> after = replace(before);
    if (after != before) replacements[node] = rebuild(node, after);
  }
  return replace(outputs);
}

}  // namespace retrodict::impl
