#include "problem/petab/simulation.h"

#include <fmt/core.h>

#include <algorithm>

#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

/// The time that a trigger has seen by the end of a pre-equilibration.
constexpr double kEndOfTime = 1e100;

void refuse_equalities(const ModelEvent& event, Node trigger, std::vector<Node> moving, Node time) {
  const auto is_piecewise_constant = [&](Node node) {
    std::vector<Node> steps = ancestors({node});
    std::erase_if(steps, [](Node one) {
      return one.op() != Op::less && one.op() != Op::less_equal && one.op() != Op::floor;
    });
    return std::ranges::none_of(ancestors({node}, steps),
                                [&](Node one) { return std::ranges::count(moving, one) > 0; });
  };
  moving.push_back(time);
  for (const Node node : ancestors({trigger})) {
    if (node.op() != Op::equal || is_piecewise_constant(node)) continue;
    event.trigger.place.fail(fmt::format(
        "the trigger of the event '{}' tests a changing value for equality, which is not "
        "supported; use >= or <=",
        event.id));
  }
}

/// The solver lets all the events of one moment see the states before any of them.
/// SBML makes them take turns, which comes to the same unless they meet in a state.
struct Execution {
  const ModelEvent* event;
  Node trigger;
  std::map<size_t, Node> values;  ///< by state

  /// Whether its value for a state is the same whatever has been done before it.
  bool is_settled(size_t state, const std::vector<Node>& states) const {
    return event->uses_trigger_values || !depends_on(values.at(state), states);
  }

  bool waits_for(const Execution& other, const std::vector<Node>& states) const {
    return std::ranges::any_of(other.values, [&](const auto& theirs) {
      const auto reads_it = [&](const auto& one) {
        return depends_on(one.second, {states[theirs.first]});
      };
      const auto own = values.find(theirs.first);
      return (own != values.end() && own->second != theirs.second) ||
             (!event->uses_trigger_values && std::ranges::any_of(values, reads_it));
    });
  }
};

void refuse_clashes(const std::vector<Execution>& earlier, const Execution& next,
                    const std::vector<Node>& states) {
  for (const Execution& other : earlier) {
    if (other.trigger != next.trigger || other.trigger.is(0)) continue;
    if (!next.waits_for(other, states) && !other.waits_for(next, states)) continue;
    next.event->place.fail(fmt::format(
        "the events '{}' and '{}' happen together, and their order matters, which is not "
        "supported; make them one event",
        other.event->id, next.event->id));
  }
}

bool mentions(const Math& math, size_t variable, const Definition& definition) {
  bool found = false;
  each_part(math, [&](const Math& part) {
    const auto at = definition.variable_at.find(part.word);
    found = found || (part.kind == Math::Kind::name && at != definition.variable_at.end() &&
                      at->second == variable);
  });
  return found;
}

}  // namespace

void add_trigger_checks(const Vector& times, Graph& graph, OdeGroup& group) {
  if (!times.empty()) group.events.push_back({graph.constant(times), graph.constant(0)});
}

Simulation::Simulation(Context& context, const Experiment& experiment, const OdeDefinition& ode)
    : context_(context),
      definition_(context.definition),
      experiment_(experiment),
      ode_(ode),
      graph_(context.scope.graph()),
      initial_(initial_symbols(experiment.preequilibration.value_or(experiment.periods.front()))) {
  if (experiment.preequilibration && definition_.files.version == 1)
    afresh_.emplace(initial_symbols(experiment.periods.front()));
  for (size_t period = 0; period < experiment.periods.size(); ++period) {
    for (const auto& [variable, value] : changes_.emplace_back(changes_of(period)))
      histories_[variable][period] = value;
  }
}

/// A period's changes replace the model's own initial values, and all else follows from them.
Symbols Simulation::initial_symbols(const Period& period) {
  std::map<size_t, const Math*> changes;
  for (const size_t condition : period.conditions) {
    for (const Change& change : definition_.conditions[condition].changes)
      changes[change.target] = &change.value;
  }
  const auto held = [this, changes, start = period.start](Symbols& symbols, size_t index,
                                                          const SourceLocation& place) {
    const Variable& variable = definition_.variables[index];
    if (const auto change = changes.find(index); change != changes.end()) {
      // A dose, as in A + 2, builds on the model's own values.
      return mentions(*change->second, index, definition_)
                 ? initial_symbols(Period{start}).value(*change->second)
                 : symbols.value(*change->second);
    }
    if (const Node own = symbols.given(variable.public_id, place)) return own;
    if (variable.initial) return symbols.value(*variable.initial);
    variable.place.fail(
        fmt::format("'{}' has no value{}", variable.id,
                    variable.is_changed ? fmt::format(" under '{}'", experiment_.id) : ""));
  };
  return {context_, {[start = graph_.constant(period.start)](const auto&) { return start; }, held}};
}

Symbols Simulation::symbols_with(Constants constants, Node time, Values assigned) {
  const auto held = [this, constants = std::move(constants), assigned = std::move(assigned)](
                        Symbols& symbols, size_t index, const SourceLocation& place) {
    if (assigned.contains(index)) return assigned.at(index);
    const std::optional<size_t> state = definition_.variables[index].state;
    return state ? symbols.from_state(index, ode_.states[*state], place) : constants(index, place);
  };
  return {context_, {[time](const auto&) { return time; }, held}};
}

Simulation::Constants Simulation::constants_in(size_t period) {
  return [this, period](size_t variable, const SourceLocation& place) {
    if (const auto history = histories_.find(variable); history != histories_.end()) {
      const auto later = history->second.upper_bound(period);
      if (later != history->second.begin()) return std::prev(later)->second;
    }
    return (afresh_ ? *afresh_ : initial_).variable(variable, place);
  };
}

Simulation::Constants Simulation::constants_before(size_t period) {
  if (period > 0) return constants_in(period - 1);
  return [this](size_t variable, const SourceLocation& place) {
    return initial_.variable(variable, place);
  };
}

Node Simulation::constant(size_t variable, double time, const SourceLocation& place) {
  const auto later = std::ranges::upper_bound(experiment_.periods, time, {}, &Period::start);
  return constants_in(later - experiment_.periods.begin() - 1)(variable, place);
}

Node Simulation::running_constant(size_t variable, const SourceLocation& place) {
  Node value = constants_in(0)(variable, place);
  const auto history = histories_.find(variable);
  if (history == histories_.end()) return value;
  for (const auto& [period, next] : history->second) {
    if (period > 0) value = select(less(ode_.time, experiment_.periods[period].start), value, next);
  }
  return value;
}

/// All are worked out from the values at the end of the period before.
Simulation::Values Simulation::changes_of(size_t period) {
  Values values;
  if (period == 0 && !experiment_.preequilibration) return values;
  const Period& own = experiment_.periods[period];
  Symbols before = symbols_with(constants_before(period), graph_.constant(own.start));
  for (const size_t condition : own.conditions) {
    for (const Change& change : definition_.conditions[condition].changes) {
      const Node value = values[change.target] = (afresh_ ? *afresh_ : before).value(change.value);
      if (!definition_.variables[change.target].state && depends_on(value, ode_.states))
        change.value.place.fail("a candidate's formula makes this depend on the model's states");
    }
  }
  return values;
}

std::vector<Node> Simulation::initial_states() {
  std::vector<Node> states;
  for (const size_t index : definition_.states) {
    const Variable& variable = definition_.variables[index];
    const Node value = initial_.variable(index, variable.place);
    states.push_back(variable.holds_amount
                         ? value * initial_.variable(*variable.volume, variable.place)
                         : value);
  }
  return states;
}

/// A condition that sets a compartment keeps the concentrations in it.
void Simulation::add_changes(size_t period, OdeGroup& group) {
  const Values& changes = changes_[period];
  const Node time = graph_.constant(experiment_.periods[period].start);
  Symbols before = symbols_with(constants_before(period), time);
  Symbols after = symbols_with(constants_in(period), time, changes);
  for (size_t element = 0; element < definition_.states.size(); ++element) {
    const size_t index = definition_.states[element];
    const Variable& variable = definition_.variables[index];
    const bool is_set = changes.contains(index);
    if (!is_set && !(variable.holds_amount && changes.contains(*variable.volume))) continue;
    Node value = is_set ? changes.at(index) : before.variable(index, variable.place);
    if (variable.holds_amount) value = value * after.variable(*variable.volume, variable.place);
    // x + (value − x) loses a value far below x. But a trigger would see the 0 between two turns.
    const Node state = ode_.states[element];
    if (definition_.files.model.events.empty() && !depends_on(value, ode_.states)) {
      append(group.events,
             {OdeEvents{time, -state, element}, OdeEvents{time, value, element, {1}}});
    } else {
      group.events.push_back({time, value - state, element});
    }
  }
}

/// The new values, by state. An event that sets a compartment keeps the amounts in it.
Simulation::Values Simulation::event_jumps(const ModelEvent& event, const Constants& constants,
                                           Symbols& now) {
  Values assigned, states;
  for (const auto& [id, value] : event.assignments)
    assigned[definition_.variable_at.at(id)] = now.value(value);
  Symbols after = symbols_with(constants, ode_.time, assigned);
  for (size_t element = 0; element < definition_.states.size(); ++element) {
    const size_t index = definition_.states[element];
    const Variable& variable = definition_.variables[index];
    if (variable.holds_amount && !assigned.contains(index)) continue;
    Node value = assigned.contains(index) ? assigned.at(index) : ode_.states[element];
    if (variable.volume) {
      const Node old_size = now.variable(*variable.volume, event.place);
      const Node new_size = variable.holds_amount ? graph_.constant(1)
                                                  : after.variable(*variable.volume, event.place);
      if (old_size != new_size) value = value * old_size / new_size;
    }
    if (value != ode_.states[element]) states[element] = value;
  }
  return states;
}

void Simulation::add_dynamics(const Constants& constants, bool continues, OdeGroup& group) {
  Symbols now = symbols_with(constants, ode_.time);
  for (const size_t index : definition_.states) group.rates.push_back(now.state_rate(index));

  std::vector<Node> flowing;  // the states that do more than jump
  for (size_t k = 0; k < ode_.states.size(); ++k) {
    if (!group.rates[k].is(0)) flowing.push_back(ode_.states[k]);
  }
  Symbols earlier = symbols_with(constants_before(0), graph_.constant(kEndOfTime));
  std::vector<Execution> executions;
  for (const ModelEvent& event : definition_.files.model.events) {
    Execution execution{&event, now.value(event.trigger), event_jumps(event, constants, now)};
    refuse_equalities(event, execution.trigger, flowing, ode_.time);
    refuse_clashes(executions, execution, ode_.states);
    // The solver fires nothing that holds at the very start, so it is shown what held before.
    Node when = execution.trigger;
    const Node held = continues              ? earlier.value(event.trigger)
                      : event.fires_at_start ? graph_.constant(0)
                                             : when;
    if (held != when) when = select(less_equal(ode_.time, group.start), held, when);
    for (const auto& [element, value] : execution.values) {
      using enum OdeTrigger::Meeting;
      group.triggers.push_back({when,
                                value - ode_.states[element],
                                {element},
                                execution.is_settled(element, ode_.states) ? must_agree : fails});
    }
    executions.push_back(std::move(execution));
  }
  if (!group.triggers.empty()) add_trigger_checks({group.start}, graph_, group);
}

std::optional<OdeGroup> Simulation::preequilibration() {
  if (!experiment_.preequilibration) return std::nullopt;
  OdeGroup group{.initial = initial_states(), .times = {kInfinity}};
  add_dynamics(constants_before(0), false, group);
  return group;
}

OdeGroup Simulation::equations() {
  const bool continues = experiment_.preequilibration.has_value();
  OdeGroup group{.initial = initial_states(), .start = experiment_.periods.front().start};
  add_dynamics([this](size_t variable,
                      const SourceLocation& place) { return running_constant(variable, place); },
               continues, group);
  for (size_t period = 0; period < changes_.size(); ++period) add_changes(period, group);
  return group;
}

}  // namespace retrodict::impl::petab
