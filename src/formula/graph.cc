#include "formula/graph.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>
#include <utility>

#include "formula/build.h"
#include "formula/loops/loop.h"
#include "formula/lowering.h"

namespace retrodict::impl {
namespace {

// Smaller constants, and smaller totals, do not repay being worked out twice.
constexpr size_t kLeastSheddableElements = 1024;
constexpr size_t kLeastSheddableBytes = 32 << 20;

template <class Item>
std::uint64_t hash_of(const std::vector<Item>& items) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)});
}

/// What tells apart the functions that an operation may call.
std::uint64_t callee_of(const NodeData& data) {
  return data.loop ? data.loop->digest : reinterpret_cast<std::uintptr_t>(data.special.get());
}

bool same_operation(const NodeData& a, const NodeData& b) {
  return a.op == b.op && a.size == b.size && a.arguments == b.arguments && a.rows == b.rows &&
         a.cols == b.cols && callee_of(a) == callee_of(b);
}

bool same_bits(const Vector& a, const Vector& b) {
  return std::memcmp(static_cast<const void*>(a.data()), b.data(), a.size() * sizeof(double)) == 0;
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

Node Graph::input(size_t size) {
  static std::atomic<std::uint64_t> made = 0;
  return add({.op = Op::input, .size = size, .digest = ++made});
}

Node Graph::input(std::string_view name, size_t size) {
  Node& node = named_inputs_[{std::string(name), size}];
  if (node) return node;
  const std::vector<std::uint64_t> words{std::hash<std::string_view>()(name), size};
  return node = add({.op = Op::input, .size = size, .digest = hash_of(words)});
}

Node Graph::add(NodeData data) {
  nodes_.push_back(std::move(data));
  return {this, static_cast<std::uint32_t>(nodes_.size() - 1)};
}

std::uint64_t Graph::digest_of(const NodeData& data) const {
  if (data.op == Op::constant) return hash_of(*data.values);
  std::vector<std::uint64_t> words;
  words.reserve(data.arguments.size() + 5);
  for (const std::uint32_t id : data.arguments) words.push_back(nodes_[id].digest);
  // Their arguments stand in the order in which they were made, which differs between graphs.
  if (data.op == Op::add || data.op == Op::multiply || data.op == Op::times || data.op == Op::dot)
    std::ranges::sort(words);
  words.insert(words.end(), {static_cast<std::uint64_t>(data.op), data.size, data.rows, data.cols,
                             callee_of(data)});
  return hash_of(words);
}

Node Graph::make(NodeData data) {
  data.digest = digest_of(data);
  const auto is_constant = [&](std::uint32_t id) { return nodes_[id].op == Op::constant; };
  if (data.op != Op::constant && std::ranges::all_of(data.arguments, is_constant))
    return add_folded(std::move(data));
  for (auto [known, end] = known_.equal_range(data.digest); known != end; ++known) {
    const Node node(this, known->second);
    if (same_operation(node.data(), data) &&
        (!node.is_constant() || same_bits(node.values(), *data.values)))
      return node;
  }
  const Node node = add(std::move(data));
  known_.emplace(node.data().digest, node.id());
  return node;
}

Node Graph::add_folded(NodeData operation) {
  const std::uint64_t digest = operation.digest;
  for (auto [known, end] = foldings_.equal_range(digest); known != end; ++known) {
    if (!same_operation(known->second.operation, operation)) continue;
    const std::uint32_t id = known->second.result;
    if (const auto found = sheddable_.find(id); found != sheddable_.end())
      found->second.recent = true;
    return {this, id};
  }
  const size_t before = nodes_.size();
  const Node node = constant(folded(operation));
  const auto folding = foldings_.emplace(digest, Folding{std::move(operation), node.id()});
  if (node.id() >= before && node.size() >= kLeastSheddableElements)
    sheddable_[node.id()] = {&folding->second.operation};
  return node;
}

Vector Graph::folded(const NodeData& operation) {
  std::vector<Node> arguments;
  arguments.reserve(operation.arguments.size());
  for (const std::uint32_t id : operation.arguments) arguments.emplace_back(this, id);
  return fold(operation, arguments);
}

void Graph::shed() {
  size_t bytes = 0;
  for (const auto& [id, _] : sheddable_)
    bytes += nodes_[id].values ? nodes_[id].size * sizeof(double) : 0;
  if (bytes < kLeastSheddableBytes) return;
  for (auto& [id, constant] : sheddable_) {
    if (!std::exchange(constant.recent, false)) nodes_[id].values.reset();
  }
}

void Graph::restore(std::uint32_t id) {
  const std::scoped_lock lock(mutex);
  std::set<std::uint32_t> missing;
  for (std::vector<std::uint32_t> waiting{id}; !waiting.empty();) {
    const std::uint32_t next = waiting.back();
    waiting.pop_back();
    if (!nodes_[next].values && missing.insert(next).second)
      append(waiting, sheddable_.at(next).operation->arguments);
  }
  for (const std::uint32_t next : missing)
    nodes_[next].values = std::make_shared<const Vector>(folded(*sheddable_.at(next).operation));
  missing.erase(id);
  for (const std::uint32_t step : missing) nodes_[step].values.reset();
}

size_t Graph::constant_bytes() const {
  size_t bytes = 0;
  for (const NodeData& node : nodes_) bytes += node.values ? node.size * sizeof(double) : 0;
  return bytes;
}

std::uint64_t digest_of(const std::vector<Node>& nodes) {
  std::vector<std::uint64_t> words;
  words.reserve(nodes.size());
  for (const Node node : nodes) words.push_back(node.data().digest);
  return hash_of(words);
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

std::vector<Node> transplant(const std::vector<Node>& outputs, const std::vector<Node>& from,
                             const std::vector<Node>& to) {
  std::map<Node, Node> copies = paired(from, to);
  const auto copied = [&](std::vector<Node> nodes) {
    for (Node& node : nodes) node = copies.at(node);
    return nodes;
  };
  for (const Node node : ancestors(outputs, from)) {
    if (copies.contains(node)) continue;
    copies[node] = node.is_constant() ? to[0].graph().constant(node.values())
                                      : rebuild(node, copied(node.arguments()));
  }
  return copied(outputs);
}

}  // namespace retrodict::impl
