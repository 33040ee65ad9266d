#include "problem/ode_definition.h"

#include <algorithm>

namespace retrodict::impl {
namespace {

Node constant_of(const Indices& numbers, Graph& graph) {
  Vector values{static_cast<double>(numbers.size())};
  values.insert(values.end(), numbers.begin(), numbers.end());
  return graph.constant(std::move(values));
}

}  // namespace

OdeSettings read_ode_settings(const ConfigNode& table, double factor) {
  OdeSettings settings;
  settings.solver = static_cast<OdeSettings::Solver>(
      table.choice_or_first("solver", {"auto", "explicit", "stiff"}));
  settings.rtol = std::max(factor * table.number_or("rtol", settings.rtol, 1e-13, 0.1), 1e-14);
  if (const ConfigNode* atol = table.find("atol")) settings.atol = factor * atol->number(0, 1e300);
  if (const ConfigNode* steps = table.find("max_steps")) {
    settings.max_steps = steps->count(1, 1'000'000'000) * (factor < 1 ? 4 : 1);
  }
  settings.max_step = table.number_or("max_step", kInfinity, 1e-300, kInfinity);
  return settings;
}

std::vector<Node> signature(const OdeGroup& group, Graph& graph) {
  std::vector<Node> nodes = group.initial;
  append(nodes, group.rates);
  Vector times{group.start};
  append(times, group.times);
  const Indices form{group.events.size(), group.triggers.size(),
                     group.continues ? *group.continues + 1 : 0};
  append(nodes, {graph.constant(std::move(times)), constant_of(group.turns, graph),
                 constant_of(form, graph)});
  for (const OdeEvents& events : group.events) {
    append(nodes, {events.at, events.add, constant_of({events.element}, graph),
                   constant_of(events.turns, graph)});
  }
  for (const OdeTrigger& trigger : group.triggers)
    append(nodes, {trigger.when, trigger.add, constant_of(trigger.elements, graph)});
  return nodes;
}

std::vector<Node> identity_of(const OdeDefinition& definition, Graph& graph) {
  const OdeSettings& settings = definition.settings;
  std::vector<Node> identity = definition.states;
  identity.push_back(graph.constant({static_cast<double>(settings.solver), settings.rtol,
                                     settings.atol.value_or(-1), settings.max_step,
                                     static_cast<double>(settings.max_steps.value_or(0))}));
  for (const OdeGroup& group : definition.groups) append(identity, signature(group, graph));
  return identity;
}

}  // namespace retrodict::impl
