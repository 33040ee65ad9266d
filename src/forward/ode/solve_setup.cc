#include "forward/ode/solve_setup.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace retrodict::impl {
namespace {

/// On each side of a timer's switch, so that rounding puts no stage of a step on the wrong one.
constexpr double kPauseBlurs = 4;

size_t row_of(const Solve& solve, size_t direction) {
  return direction == kNoIndex ? kNoIndex : solve.group->directions[direction];
}

void evaluate_terms(const std::vector<Term>& terms, const SolveBatch& batch, const Solve& solve,
                    size_t direction, Vector& values) {
  const size_t count = terms.size(), row = row_of(solve, direction);
  values.resize(batch.derivatives ? 2 * count : count);
  for (size_t k = 0; k < count; ++k) {
    values[k] = terms[k].value(batch.inputs, solve.point);
    if (batch.derivatives) values[count + k] = terms[k].slope(row);
  }
}

/// The last output of the group that a solve continues.
void take_over_states(const SolveBatch& batch, const Solve& solve, size_t row, Vector& states) {
  const SolveGroup& source = batch.system.groups[*solve.group->continues];
  const size_t count = batch.system.states, outputs = batch.system.outputs_of(source);
  const size_t direction = std::ranges::find(source.directions, row) - source.directions.begin();
  states.assign(batch.derivatives ? 2 * count : count, 0);
  for (size_t e = 0; e < count; ++e) {
    const size_t output = outputs - count + e;
    states[e] = batch.outputs(source.first_output + output, solve.point);
    if (direction == source.directions.size()) continue;
    states[count + e] =
        batch.sensitivities(source.first_sensitivity + direction * outputs + output, solve.point);
  }
}

}  // namespace

SolveSetup::SolveSetup(const SolveBatch& batch, const Dynamics& dynamics)
    : batch_(batch), dynamics_(dynamics) {
  if (dynamics.triggers) watch_.emplace(*dynamics.triggers, batch.system.states, batch.derivatives);
}

const Vector& SolveSetup::inputs(const Solve& solve, size_t direction) {
  evaluate_terms(solve.group->inputs, batch_, solve, direction, inputs_);
  return inputs_;
}

void SolveSetup::initial_states(const Solve& solve, size_t direction, Vector& states) const {
  if (solve.group->continues)
    return take_over_states(batch_, solve, row_of(solve, direction), states);
  evaluate_terms(solve.group->initial, batch_, solve, direction, states);
}

Outcome SolveSetup::plan(const Solve& solve, EventSchedule& storage,
                         const EventSchedule*& schedule) {
  const SolveGroup& group = *solve.group;
  schedule = group.schedule ? &*group.schedule : &storage;
  if (group.schedule) return Outcome::solved;
  switch_times_ = group.fixed_switch_times;
  if (!group.moving_switches.empty()) {
    if (!switches_) switches_ = dynamics_.switches.function->port(1, false);
    switches_->set_inputs(inputs(solve, kNoIndex).data());
    if (!add_switch_times(dynamics_.switches, group.moving_switches, *switches_,
                          span_of_switches(group), switch_times_)) {
      return Outcome::too_many_stops;
    }
  }
  if (switch_times_.size() > kMostStops) return Outcome::too_many_stops;
  jump_times_.clear();
  for (const Event& event : group.events) {
    jump_times_.push_back(event.time.value(batch_.inputs, solve.point));
  }
  return plan_itinerary(group, jump_times_, switch_times_, storage);
}

SolveSetup::Port& SolveSetup::run(std::optional<Port>& port, const OdeFunction& function,
                                  double time, const Vector& states) {
  if (!port) port = function.port(1, batch_.derivatives);
  *port->time = time;
  port->set_states(states.data());
  port->set_inputs(inputs_.data());
  port->block.run();
  return *port;
}

/// The derivative of a stop's time along the direction.
double SolveSetup::delay(const Solve& solve, size_t row, const EventSchedule& schedule,
                         const Breakpoint& stop, const Vector& states) {
  for (size_t k = stop.first_jump; k < stop.first_jump + stop.events; ++k) {
    const Term& time = solve.group->events[schedule.events[k]].time;
    if (time.slope(row) != 0) return time.slope(row);
  }
  if (stop.when.value == kNoIndex) return 0;
  const OdeFunction& function = *dynamics_.switches.function;
  const double before = stop.when.time - schedule.span.blur;
  const Port& port = run(switch_slopes_, function, before, states);
  const double change = *port.results[function.size() + stop.when.value];
  return change == 0 ? 0 : -change / *port.results[stop.when.slope];
}

/// Adds to the derivatives what the rates at `time` do during a delay.
void SolveSetup::drift(double time, double delay, Vector& states) {
  if (delay == 0) return;
  const Port& port = run(rates_, dynamics_.rates, time, states);
  const size_t count = batch_.system.states;
  for (size_t e = 0; e < count; ++e) states[count + e] += delay * *port.results[e];
}

/// Every amount sees the states as they were before any event of this stop.
void SolveSetup::add_amounts(const Solve& solve, size_t row, const EventSchedule& schedule,
                             const Breakpoint& stop, Vector& states) {
  const size_t count = batch_.system.states;
  if (dynamics_.amounts && stop.events > 0)
    run(amounts_, *dynamics_.amounts, stop.when.time, states);
  for (size_t k = stop.first_jump; k < stop.first_jump + stop.events; ++k) {
    const Event& event = solve.group->events[schedule.events[k]];
    const bool plain = event.formula == kNoIndex;
    states[event.element] +=
        plain ? event.amount.value(batch_.inputs, solve.point) : *amounts_->results[event.formula];
    if (!batch_.derivatives) continue;
    states[count + event.element] +=
        plain ? event.amount.slope(row)
              : *amounts_->results[dynamics_.amounts->size() + event.formula];
  }
}

Outcome SolveSetup::cross(const Solve& solve, size_t direction, const EventSchedule& schedule,
                          const Breakpoint& stop, TriggerState& triggers, Vector& states) {
  const size_t row = row_of(solve, direction);
  const double blur = schedule.span.blur, after = stop.when.time + 3 * blur;
  inputs(solve, direction);
  const double late = row == kNoIndex ? 0 : delay(solve, row, schedule, stop, states);
  drift(stop.is_later_turn ? after : stop.when.time - blur, late, states);
  add_amounts(solve, row, schedule, stop, states);
  Outcome outcome = Outcome::solved;
  if (watch_) {
    watch_->set_inputs(inputs_);
    outcome = watch_->fire(triggers, solve.group->triggered, after, late, states);
  }
  drift(after, -late, states);
  return outcome;
}

Vector SolveSetup::find_pauses(const Solve& solve, const TimeSpan& span, Vector states) {
  const Switches& switches = dynamics_.timer_switches;
  if (!timers_) timers_ = switches.function->port(1, false);
  timers_->set_inputs(inputs(solve, kNoIndex).data());
  const Port& rates = run(rates_, dynamics_.rates, span.start, states);
  for (size_t e = 0; e < batch_.system.states; ++e) states[e] -= *rates.results[e] * span.start;
  timers_->set_states(states.data());
  Indices all(switches.all.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<SwitchTime> found;
  add_switch_times(switches, all, *timers_, span, found);  // with too many, the steps run out
  std::ranges::sort(found, std::greater(), &SwitchTime::time);
  const double margin = kPauseBlurs * span.blur;
  Vector pauses;
  for (const SwitchTime& one : found) {
    const double later = pauses.empty() ? span.end : pauses.back();
    if (one.time > span.start + 2 * margin && one.time < later - 2 * margin)
      pauses.push_back(one.time - margin);
  }
  return pauses;
}

double SolveSetup::pass_pause(const Solve& solve, double time, double blur, Vector& states) {
  const double gap = 2 * kPauseBlurs * blur;
  inputs(solve, kNoIndex);
  const Port& rates = run(rates_, dynamics_.rates, time, states);
  for (size_t e = 0; e < batch_.system.states; ++e) states[e] += gap * *rates.results[e];
  return time + gap;
}

Outcome SolveSetup::arm(const Solve& solve, TriggerState& triggers, const Vector& states) {
  watch_->set_inputs(inputs(solve, kNoIndex));
  return watch_->arm(triggers, solve.group->span.start, states);
}

std::optional<Firing> SolveSetup::find_firing(const Solve& solve, TriggerState& triggers,
                                              const StepPath& path) {
  watch_->set_inputs(inputs(solve, kNoIndex));
  return watch_->search(triggers, path);
}

Outcome SolveSetup::cross(const Solve& solve, size_t direction, const Firing& firing,
                          TriggerState& triggers, Vector& states) {
  watch_->set_inputs(inputs(solve, direction));
  if (!watch_->admit(triggers, firing, states)) return Outcome::chatters;
  const double late = direction == kNoIndex ? 0 : watch_->delay(firing, states);
  drift(firing.clock, late, states);
  const Outcome outcome =
      watch_->fire(triggers, solve.group->triggered, firing.clock, late, states);
  drift(firing.clock, -late, states);
  return outcome;
}

double SolveSetup::speed(const Solve& solve, double time, const Vector& states) {
  if (!tangents_) tangents_ = dynamics_.rates.port(1, true);
  return fastest_rate(*tangents_, time, states, inputs(solve, kNoIndex));
}

bool SolveSetup::solve_steady_state(const Solve& solve, size_t direction, Vector& states) {
  if (!dynamics_.is_linear || watch_) return false;
  if (!steady_) steady_.emplace(dynamics_.rates);
  const Vector& values = inputs(solve, direction);
  if (std::exchange(steady_place_, batch_.place(solve)) != batch_.place(solve))
    steady_->factorise(values);
  return steady_->solve(values, states);
}

Settling SolveSetup::begin_settling(const Solve& solve, const TimeSpan& span,
                                    const Vector& states) {
  return {tolerance_of(batch_.system.settings), span, std::span(states).first(batch_.system.states),
          speed(solve, span.end + 3 * span.blur, states)};
}

std::optional<Outcome> SolveSetup::check(const Solve& solve, Settling& settling, Vector& states) {
  return settling.check(states, [&] { return speed(solve, settling.next_check(), states); });
}

}  // namespace retrodict::impl
