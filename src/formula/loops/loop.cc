#include "formula/loops/loop.h"

#include <algorithm>
#include <set>

namespace retrodict::impl {
namespace {

/// The largest parts of `outputs` that are not constant and do not depend on `bound`.
std::vector<Node> invariant_parts(const std::vector<Node>& bound,
                                  const std::vector<Node>& outputs) {
  std::set<Node> varying(bound.begin(), bound.end()), parts;
  const auto varies = [&](Node node) { return varying.contains(node); };
  const auto take = [&](const std::vector<Node>& nodes) {
    for (const Node node : nodes) {
      if (!varies(node) && !node.is_constant()) parts.insert(node);
    }
  };
  for (const Node node : ancestors(outputs, bound)) {
    if (varies(node) || std::ranges::none_of(node.arguments(), varies)) continue;
    varying.insert(node);
    take(node.arguments());
  }
  take(outputs);
  return {parts.begin(), parts.end()};
}

}  // namespace

LoopBody::LoopBody(const std::vector<Node>& bound, const std::vector<Node>& outputs,
                   std::vector<Node>& captured)
    : tape_([&] {
        const std::vector<Node> parts = invariant_parts(bound, outputs);
        append(captured, parts);
        std::vector<Node> given = bound;
        append(given, parts);
        for (const Node node : given)
          inputs_.push_back(graph_->input(std::to_string(inputs_.size()), node.size()));
        outputs_ = transplant(outputs, given, inputs_);
        return Tape(inputs_, outputs_);
      }()) {}

std::vector<Node> LoopBody::at(const std::vector<Node>& arguments) const {
  return transplant(outputs_, inputs_, arguments);
}

std::vector<Node> LoopBody::variables(Graph& graph) const {
  std::vector<Node> nodes;
  nodes.reserve(inputs_.size());
  for (const Node input : inputs_) nodes.push_back(graph.input(input.size()));
  return nodes;
}

Loop::Loop(LoopBody given, std::string_view form)
    : body(std::move(given)),
      digest(std::hash<std::string>()(std::to_string(digest_of(body.outputs())).append(form))) {}

Node call(std::shared_ptr<const Loop> loop, const std::vector<Node>& arguments, size_t size) {
  NodeData data{.op = Op::loop, .size = size, .loop = std::move(loop)};
  for (const Node argument : arguments) data.arguments.push_back(argument.id());
  return arguments[0].graph().make(std::move(data));
}

bool performs(Node node, std::initializer_list<Op> operations) {
  if (node.op() != Op::loop) return std::ranges::count(operations, node.op()) > 0;
  return std::ranges::any_of(ancestors(node.data().loop->body.outputs()),
                             [&](Node inner) { return performs(inner, operations); });
}

std::map<Node, Node> paired(const std::vector<Node>& from, const std::vector<Node>& to,
                            size_t first) {
  std::map<Node, Node> pairs;
  for (size_t k = first; k < from.size(); ++k) pairs[from[k]] = to[k];
  return pairs;
}

}  // namespace retrodict::impl
