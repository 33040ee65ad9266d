#include "forward/ode/ode.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "formula/build.h"
#include "forward/ode/adjoint/adjoint.h"
#include "forward/ode/schedule.h"
#include "forward/ode/terms.h"

namespace retrodict::impl {
namespace {

/// The lanes factorise at every step, which CVODES avoids. That suits a Jacobian that takes no more
/// work than a full one of 32 elements, or than a band that reaches 8 to each side. Null otherwise.
std::unique_ptr<RateJacobian> jacobian_for_lanes(const OdeArguments& arguments,
                                                 const std::vector<Node>& rates,
                                                 const JacobianBand& band) {
  constexpr size_t kFullSize = 32, kReach = 8;
  const size_t size = band.order.size();
  const size_t most_products =
      std::max(kFullSize * kFullSize * kFullSize / 3, kReach * kReach * size);
  const std::vector<Indices> pattern = find_pattern(arguments.states, rates, band);
  size_t longest = 0;
  for (const Indices& row : pattern) longest = std::max(longest, row.size());
  // Each entry of the longest row takes a derivative of all the rates.
  if (pattern.empty() || longest * size > most_products) return nullptr;
  std::optional<Elimination> plan = plan_elimination(pattern, most_products);
  if (!plan) return nullptr;
  return std::make_unique<RateJacobian>(arguments, rates, pattern, std::move(*plan));
}

/// The largest parts of `results` that stay fixed during a solve, in an order that depends on the
/// formulas' form and not on when their nodes were made. With `numbers`, plain numbers count too.
std::vector<Node> fixed_parts(const std::vector<Node>& results, const std::vector<Node>& moving,
                              bool numbers) {
  // A hash of each moving node's form, in which all fixed parts look alike.
  std::map<Node, size_t> forms;
  for (const Node node : moving) forms[node] = node.id() + 1;
  const auto form = [&](Node node) { return forms.contains(node) ? forms[node] : 0; };
  const auto in_order = [&](Node node) {
    std::vector<Node> arguments = node.arguments();
    const bool commutes = node.op() == Op::add || node.op() == Op::multiply;
    if (commutes) std::ranges::stable_sort(arguments, {}, form);
    return arguments;
  };
  for (const Node node : ancestors(results)) {
    size_t hash = 0;
    for (const Node argument : in_order(node)) hash = hash * 0x9E3779B97F4A7C15 + form(argument);
    if (hash != 0) forms[node] = (hash ^ (hash >> 31)) * 67 + static_cast<size_t>(node.op()) + 1;
  }

  std::vector<Node> parts, waiting(results.rbegin(), results.rend());
  std::set<Node> seen;
  while (!waiting.empty()) {
    const Node node = waiting.back();
    waiting.pop_back();
    if (!seen.insert(node).second) continue;
    if (forms.contains(node)) {
      for (const Node argument : in_order(node)) {
        if (!argument.is_constant() || is_elementwise(node.op())) waiting.push_back(argument);
      }
    } else if (!node.is_constant() || (numbers && node.size() == 1 && !node.is(0) && !node.is(1))) {
      parts.push_back(node);
    }
  }
  return parts;
}

/// The formulas of a Dynamics.
struct Formulas {
  std::vector<Node> rates;
  std::vector<Node> amounts;  ///< of the events that depend on the states
  std::vector<Node> conditions, triggered_amounts;

  auto lists() { return std::array{&rates, &amounts, &conditions, &triggered_amounts}; }
  auto key() const { return std::array{rates, amounts, conditions, triggered_amounts}; }
};

TimeSpan finite_span(const OdeGroup& group) {
  TimeSpan span{group.start, group.start};
  for (const double time : group.times) {
    if (time < kInfinity) span.end = time;
  }
  constexpr double kLeastBlur = 1e-200;  // a switch at 0 still has two sides
  span.blur = std::max(blur_between(span.start, span.end), kLeastBlur);
  return span;
}

class SystemBuilder {
 public:
  explicit SystemBuilder(const OdeDefinition& definition)
      : definition_(definition), graph_(definition.time.graph()), moving_(definition.states) {
    moving_.push_back(definition.time);
    system_.states = element_count(definition.states);
    system_.settings = definition.settings;
  }

  Ode build() {
    for (const OdeGroup& group : definition_.groups) add_group(group);
    add_shortcuts();
    system_.inputs = std::max<size_t>(rows_.count(), 1);
    return {ode_model(std::move(system_)), rows_.node(graph_)};
  }

 private:
  /// Newton's method for the steady states, and adjoints for the gradients, where those will serve.
  void add_shortcuts() {
    const bool has_adjoints =
        std::ranges::any_of(system_.groups,
                            [](const SolveGroup& group) {
                              return group.directions.size() >= kLeastAdjointDirections;
                            }) &&
        std::ranges::none_of(system_.dynamics,
                             [](const Dynamics& one) { return one.triggers.has_value(); });
    for (size_t k = 0; k < system_.dynamics.size(); ++k) {
      Dynamics& dynamics = system_.dynamics[k];
      const auto& [arguments, rates] = sources_[k];
      if (has_adjoints) dynamics.adjoint = std::make_shared<RateAdjoint>(arguments, rates);
      const auto settles = [&](const SolveGroup& one) {
        return one.dynamics == k && one.settles();
      };
      dynamics.is_linear = std::ranges::any_of(system_.groups, settles) &&
                           !dynamics.switches.on_states && suits_newton(arguments, rates);
    }
  }

  void add_group(const OdeGroup& given) {
    SolveGroup group;
    group.index = system_.groups.size();
    group.times = given.times;
    group.turns = given.turns;
    group.span = finite_span(given);
    group.continues = given.continues;
    if (!given.continues) {
      for (const Node initial : given.initial) append(group.initial, rows_.terms(initial));
    }
    Formulas formulas{given.rates};
    for (const OdeEvents& events : given.events) add_jumps(events, group, formulas.amounts);
    for (const OdeTrigger& trigger : given.triggers) {
      formulas.conditions.push_back(trigger.when);
      formulas.triggered_amounts.push_back(trigger.add);
      for (const size_t element : trigger.elements)
        group.triggered.push_back({element, trigger.meeting});
    }
    choose_dynamics(std::move(formulas), group);
    plan_ahead(group);
    list_directions(group);

    group.first_output = system_.outputs;
    group.first_sensitivity = system_.sensitivities;
    system_.outputs += system_.outputs_of(group);
    system_.sensitivities += system_.outputs_of(group) * group.directions.size();
    system_.groups.push_back(std::move(group));
  }

  /// Amounts that depend on the states are added to `results`.
  void add_jumps(const OdeEvents& events, SolveGroup& group, std::vector<Node>& results) {
    const std::vector<Term> times = rows_.terms(events.at);
    const bool timed = depends_on(events.add, {definition_.time});
    const bool by_formula = depends_on(events.add, definition_.states);
    std::vector<Term> amounts;
    for (size_t k = 0; k < times.size(); ++k) {
      Node add = events.add;
      if (timed) add = substitute({add}, {{definition_.time, slice(events.at, k, 1)}}).front();
      Event event{.time = times[k], .element = events.element};
      if (!events.turns.empty()) event.turn = events.turns[k];
      group.events_take_turns = group.events_take_turns || event.turn > 0;
      const size_t element = add.size() == 1 ? 0 : k;
      if (by_formula) {
        if (k == 0 || timed) results.push_back(add);
        event.formula = element_count(results) - add.size() + element;
      } else {
        if (k == 0 || timed) amounts = rows_.terms(add);
        event.amount = amounts[element];
      }
      group.events.push_back(event);
    }
  }

  /// Replaces the fixed parts by inputs. Groups whose formulas then agree share their tapes.
  void choose_dynamics(Formulas formulas, SolveGroup& group) {
    std::vector<Node> results;
    for (const std::vector<Node>* list : formulas.lists()) append(results, *list);
    OdeArguments arguments{definition_.time, definition_.states};
    std::map<Node, Node> replacements;
    for (const Node part : fixed_parts(results, moving_, definition_.groups.size() > 1)) {
      Node& input = placeholders_[{arguments.inputs.size(), part.size()}];
      if (!input) input = graph_.input(part.size());
      arguments.inputs.push_back(input);
      replacements[part] = input;
      append(group.inputs, rows_.terms(part));
    }
    results = substitute(results, std::move(replacements));
    auto next = results.begin();
    for (std::vector<Node>* list : formulas.lists()) {
      for (Node& node : *list) node = *next++;
    }
    const auto [known, is_new] = dynamics_.try_emplace(formulas.key(), system_.dynamics.size());
    group.dynamics = known->second;
    if (is_new) add_dynamics(arguments, formulas);
  }

  void add_dynamics(const OdeArguments& arguments, const Formulas& formulas) {
    const std::vector<Node>& rates = formulas.rates;
    Dynamics dynamics{
        {arguments, rates}, std::nullopt, find_switches(arguments, rates, formulas.conditions)};
    if (!formulas.amounts.empty()) dynamics.amounts.emplace(arguments, formulas.amounts);
    if (!formulas.conditions.empty()) {
      dynamics.triggers =
          compile_triggers(arguments, rates, formulas.conditions, formulas.triggered_amounts);
    }
    dynamics.timer_switches = find_timer_switches(arguments, rates);
    dynamics.band = find_band(definition_.states, rates);
    dynamics.jacobian = jacobian_for_lanes(arguments, rates, dynamics.band);
    system_.dynamics.push_back(std::move(dynamics));
    sources_.emplace_back(arguments, rates);
  }

  /// Finds, once for all points, the stops that no parameter moves.
  void plan_ahead(SolveGroup& group) const {
    const Switches& switches = system_.dynamics[group.dynamics].switches;
    if (group.settles() && !switches.come_to_an_end()) throw EndlessSwitches();
    group.longest_step = system_.settings.max_step;
    // While the states rest, nothing else would make the solver look at a smooth forcing.
    if (switches.smooth_forcing)
      group.fewest_steps = 16 * std::pow(1e-6 / system_.settings.rtol, 0.2);

    Indices fixed;
    for (size_t k = 0; k < switches.all.size(); ++k) {
      const auto varies = [&](size_t input) { return group.inputs[input].varies(); };
      const bool moves = std::ranges::any_of(switches.all[k].inputs, varies);
      (moves ? group.moving_switches : fixed).push_back(k);
    }
    if (!fixed.empty()) {
      OdeFunction::Port port = switches.function->port(1, false);
      for (size_t k = 0; k < group.inputs.size(); ++k) *port.inputs[k] = group.inputs[k].offset;
      if (!add_switch_times(switches, fixed, port, span_of_switches(group),
                            group.fixed_switch_times))
        return;
    }
    Vector jump_times;
    for (const Event& event : group.events) {
      if (event.time.varies()) return;
      jump_times.push_back(event.time.offset);
    }
    EventSchedule schedule;
    if (group.moving_switches.empty() &&
        plan_itinerary(group, jump_times, group.fixed_switch_times, schedule) == Outcome::solved) {
      group.schedule = std::move(schedule);
    }
  }

  void list_directions(SolveGroup& group) const {
    std::set<size_t> rows;
    if (group.continues) {
      const Indices& inherited = system_.groups[*group.continues].directions;
      rows.insert(inherited.begin(), inherited.end());
    }
    for (const Term& term : group.inputs) rows.insert(term.row);
    for (const Term& term : group.initial) rows.insert(term.row);
    for (const Event& event : group.events) rows.insert({event.time.row, event.amount.row});
    rows.erase(kNoIndex);
    group.directions.assign(rows.begin(), rows.end());
  }

  const OdeDefinition& definition_;
  Graph& graph_;
  std::vector<Node> moving_;
  OdeSystem system_;
  InputRows rows_;
  std::vector<std::pair<OdeArguments, std::vector<Node>>> sources_;  ///< of each Dynamics
  std::map<std::pair<size_t, size_t>, Node> placeholders_;           ///< by position and size
  std::map<std::array<std::vector<Node>, 4>, size_t> dynamics_;
};

}  // namespace

Ode make_ode(const OdeDefinition& definition) { return SystemBuilder(definition).build(); }

}  // namespace retrodict::impl
