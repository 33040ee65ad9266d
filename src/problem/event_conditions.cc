#include "problem/event_conditions.h"

#include <algorithm>

namespace retrodict::impl {
namespace {

/// The states that change between events.
std::vector<Node> flowing_states(const OdeContext& context, const OdeGroup& group) {
  std::vector<Node> flowing;
  auto rate = group.rates.begin();
  for (const ConfigNode& state : context.table.at("states").table()) {
    if (!rate->is_constant() || !sum(abs(*rate)).is(0))
      flowing.push_back(context.states.at(state.key).node);
    ++rate;
  }
  return flowing;
}

void refuse_unwatchable(const ConfigNode& when, Node condition, Node time,
                        const std::vector<Node>& states) {
  std::set<Node> gradual(states.begin(), states.end());  // what changes other than by steps
  gradual.insert(time);
  for (const Node node : ancestors({condition})) {
    const auto is_gradual = [&](Node argument) { return gradual.contains(argument); };
    const Op op = node.op();
    if (op == Op::less || op == Op::less_equal ||
        std::ranges::none_of(node.arguments(), is_gradual))
      continue;
    if (op == Op::equal || (op == Op::floor && depends_on(node, states))) {
      when.place.fail(
          "'when' can follow a changing state, or the time, only through <, <=, > and >=; a solver "
          "would step over the moment of an equality");
    }
    if (op != Op::floor) gradual.insert(node);
  }
  if (gradual.contains(condition))
    when.place.fail("'when' must be a condition, such as \"level > 2\"");
}

}  // namespace

Node read_condition(const ConfigNode& when, const OdeContext& context, SolveScopes& scopes,
                    const OdeGroup& group) {
  const Expression formula = parse_formula(when.text(), when.place);
  const Node condition = scopes.state_value(scopes.rates(), when, std::nullopt);
  // A column may settle the condition for this group alone.
  const Names& names = context.whole.names();
  const bool may_move = std::ranges::any_of(names.reached_from(formula), [&](const auto& name) {
    return name == "t" || names.is_forward_output(name) ||
           context.time_columns.contains(names.sources.find(name));
  });
  if (!may_move && !scopes.moves(condition))
    when.place.fail(
        "'when' uses no state and no time, so it never turns true; for a time, use 'at'");
  refuse_unwatchable(when, condition, context.time(), flowing_states(context, group));
  return condition;
}

}  // namespace retrodict::impl
