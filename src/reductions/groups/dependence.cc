#include "reductions/groups/dependence.h"

#include <algorithm>
#include <numeric>

#include "formula/build.h"
#include "formula/loops/loop.h"
#include "problem/forward_section.h"

namespace retrodict::impl::groups {

Dependence::Dependence(const std::vector<Node>& sources, const ForwardPart* forward)
    : forward_(forward) {
  for (const Node source : sources) {
    for (size_t e = 0; e < source.size(); ++e) {
      sets_[source].push_back(members_.size());
      members_.push_back({static_cast<std::uint32_t>(effects_++)});
    }
  }
}

const std::vector<Dependence::Set>& Dependence::of(Node node) {
  if (const auto known = sets_.find(node); known != sets_.end()) return known->second;
  for (const Node next : ancestors({node})) {
    if (sets_.contains(next)) continue;
    std::vector<Set> sets = propagate(next);
    if (std::ranges::count(sets, kNone) == std::ssize(sets)) sets.clear();
    sets_[next] = std::move(sets);
  }
  return sets_[node];
}

Dependence::Set Dependence::join(Set a, Set b) {
  if (a > b) std::swap(a, b);
  if (a == kNone || a == b) return b;
  if (a == kMany) return a;
  const auto [known, is_new] = joins_.try_emplace(std::uint64_t{a} << 32 | b, kMany);
  if (!is_new) return known->second;
  std::vector<std::uint32_t> both;
  std::ranges::set_union(members_[a], members_[b], std::back_inserter(both));
  if (both.size() > kMostCoupled) return kMany;
  if (both.size() == members_[a].size()) return known->second = a;
  if (both.size() == members_[b].size()) return known->second = b;
  members_.push_back(std::move(both));
  return known->second = members_.size() - 1;
}

Dependence::Set Dependence::join_all(const std::vector<Node>& nodes) {
  Set all = kNone;
  for (const Node node : nodes) {
    for (const Set set : sets_.at(node)) all = join(all, set);
  }
  return all;
}

Dependence::Set Dependence::at(Node node, size_t element) const {
  const std::vector<Set>& sets = sets_.at(node);
  return sets.empty() ? kNone : sets[sets.size() == 1 ? 0 : element];
}

std::vector<Dependence::Set> Dependence::propagate(Node node) {
  if (forward_ != nullptr && node == forward_->outputs) return through_forward_model();
  const std::vector<Node> arguments = node.arguments();
  if (std::ranges::all_of(arguments, [&](Node one) { return sets_.at(one).empty(); })) return {};
  std::vector<Set> sets;
  if (node.op() == Op::select && arguments[0].is_constant()) {
    const Vector& holds = arguments[0].values();
    for (size_t e = 0; e < node.size(); ++e)
      sets.push_back(at(arguments[holds[e % holds.size()] == 0 ? 2 : 1], e));
    return sets;
  }
  if (is_elementwise(node.op())) {
    sets.resize(node.size());
    for (const Node argument : arguments) {
      const std::vector<Set>& given = sets_.at(argument);
      for (size_t e = 0; e < sets.size() && !given.empty(); ++e)
        sets[e] = join(sets[e], given[given.size() == 1 ? 0 : e]);
    }
    return sets;
  }
  switch (node.op()) {
    case Op::gather:
    case Op::scatter:
    case Op::locate:
      return through_positions(node);
    case Op::concatenate:
      for (const Node part : arguments) {
        for (size_t e = 0; e < part.size(); ++e) sets.push_back(at(part, e));
      }
      return sets;
    case Op::cumsum:
      for (const Set set : sets_.at(arguments[0]))
        sets.push_back(sets.empty() ? set : join(sets.back(), set));
      return sets;
    case Op::matmul:
      return through_product(node);
    case Op::solve:
    case Op::solve_transposed:
      return through_solve(node);
    case Op::loop:
      return through_loop(node);
    default:
      sets.assign(node.size(), join_all(arguments));
      return sets;
  }
}

std::vector<Dependence::Set> Dependence::through_positions(Node node) {
  const Node first = node.argument(0), second = node.argument(1);
  std::vector<Set> sets(node.size());
  if (node.op() == Op::locate || (node.op() == Op::gather && !second.is_constant())) {
    const bool locates = node.op() == Op::locate;
    const Set table = join_all({locates ? second : first});
    for (size_t e = 0; e < sets.size(); ++e) sets[e] = join(table, at(locates ? first : second, e));
  } else if (!second.is_constant()) {
    sets.assign(node.size(), join_all({first, second}));
  } else {
    const Vector& positions = second.values();
    const std::vector<Set>& given = sets_.at(first);
    for (size_t e = 0; e < positions.size(); ++e) {
      const auto position = static_cast<size_t>(positions[e]);
      if (node.op() == Op::gather) sets[e] = given[position];
      if (node.op() == Op::scatter) sets[position] = join(sets[position], given[e]);
    }
  }
  return sets;
}

// The zeros of a constant factor, such as a design matrix, tie nothing together.
std::vector<Dependence::Set> Dependence::through_product(Node node) {
  const NodeData& shape = node.data();
  const Node a = node.argument(0), b = node.argument(1);
  const auto is_zero = [](Node x, size_t e) { return x.is_constant() && x.values()[e] == 0; };
  std::vector<Set> sets(node.size());
  for (size_t e = 0; e < sets.size(); ++e) {
    for (size_t k = 0; k < shape.inner && sets[e] != kMany; ++k) {
      const size_t left = e / shape.cols * shape.inner + k, right = k * shape.cols + e % shape.cols;
      if (!is_zero(a, left) && !is_zero(b, right))
        sets[e] = join(sets[e], join(at(a, left), at(b, right)));
    }
  }
  return sets;
}

std::vector<Dependence::Set> Dependence::through_solve(Node node) {
  const size_t cols = node.data().cols;
  std::vector<Set> columns(cols, join_all({node.argument(0)})), sets(node.size());
  for (size_t e = 0; e < sets.size(); ++e)
    columns[e % cols] = join(columns[e % cols], at(node.argument(1), e));
  for (size_t e = 0; e < sets.size(); ++e) sets[e] = columns[e % cols];
  return sets;
}

// Unrolled, a recurrence shows where it starts again. That takes a graph of its own, to be freed.
std::vector<Dependence::Set> Dependence::through_loop(Node node) {
  constexpr size_t kTrialSteps =
      8 * kMostCoupled;  // most series that tie all together do so by then
  Graph scratch;
  std::map<Node, std::vector<Set>> own;
  std::vector<Node> arguments;
  for (const Node given : node.arguments()) {
    arguments.push_back(given.is_constant() ? scratch.constant(given.values())
                                            : scratch.input(given.size()));
    own[arguments.back()] = sets_.at(given);
  }
  std::vector<Set> sets(node.size(), join_all(node.arguments()));
  std::swap(own, sets_);
  for (const size_t steps : {kTrialSteps, SIZE_MAX}) {
    const Node plain = node.data().loop->unrolled(arguments, steps);
    if (!plain || std::ranges::count(of(plain), kMany) > 0) break;
    if (plain.size() < node.size()) continue;
    sets = of(plain);
    break;
  }
  std::swap(own, sets_);
  return sets;
}

std::vector<Dependence::Set> Dependence::through_forward_model() {
  of(forward_->inputs);
  std::vector<Set> sets(forward_->outputs.size(), join_all({forward_->inputs}));
  for (const ForwardSolve& solve : forward_->model->solves()) {
    Set own = kNone;
    for (const size_t input : solve.inputs) own = join(own, at(forward_->inputs, input));
    std::fill_n(sets.begin() + solve.first_output, solve.outputs, own);
  }
  return sets;
}

std::vector<Addend> Dependence::addends(Node scalar, Node& common) {
  of(scalar);
  const auto is_free = [&](Node node) { return sets_.at(node).empty(); };
  std::vector<Addend> found, waiting{{scalar.graph().constant(1), scalar}};
  common = scalar.graph().constant(0);
  while (!waiting.empty()) {
    const auto [factor, node] = waiting.back();
    waiting.pop_back();
    const Op op = node.op();
    const std::vector<Node> parts = node.arguments();
    if (is_free(node)) {
      common = common + factor * node;
    } else if (op == Op::add || op == Op::subtract) {
      append(waiting, {{factor, parts[0]}, {op == Op::add ? factor : -factor, parts[1]}});
    } else if (op == Op::negate) {
      waiting.push_back({-factor, parts[0]});
    } else if ((op == Op::multiply || op == Op::divide) && is_free(parts[1])) {
      waiting.push_back({apply(op, {factor, parts[1]}), parts[0]});
    } else if (op == Op::multiply && is_free(parts[0])) {
      waiting.push_back({factor * parts[0], parts[1]});
    } else {
      found.push_back({factor, op == Op::sum   ? parts[0]
                               : op == Op::dot ? parts[0] * parts[1]
                                               : node});
    }
  }
  return found;
}

Indices connected_groups(Dependence& dependence, const std::vector<Addend>& addends) {
  Indices parents(dependence.effects());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](size_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  for (const Addend& addend : addends) {
    for (const Dependence::Set set : dependence.of(addend.values)) {
      if (set == Dependence::kMany) return {};
      for (const size_t member : dependence.members(set)) {
        const size_t a = root(member), b = root(dependence.members(set)[0]);
        parents[std::max(a, b)] = std::min(a, b);
      }
    }
  }
  Indices groups(parents.size());
  for (size_t i = 0, count = 0; i < groups.size(); ++i)
    groups[i] = root(i) == i ? count++ : groups[root(i)];
  return groups;
}

}  // namespace retrodict::impl::groups
