#include "forward/ode/solve_setup.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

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

}  // namespace

Tolerance tolerance_of(const OdeSettings& settings) {
  if (settings.atol) return {settings.rtol, std::max(*settings.atol, 1e-300), 0, 0};
  return {settings.rtol, 1e-300, 1e-6, 1e-12};
}

size_t step_limit(const OdeSettings& settings, const SolveGroup& group,
                  const EventSchedule& schedule, size_t usual) {
  const double forced = std::min((group.span.end - group.span.start) / settings.max_step, 1e9);
  const double wanted = usual + 200 * schedule.breakpoints.size() + 50 * group.times.size();
  const double stricter = settings.rtol < 1e-6 ? std::pow(1e-6 / settings.rtol, 0.2) : 1;
  return settings.max_steps.value_or(static_cast<size_t>(wanted * stricter + forced));
}

Outcome plan_itinerary(const SolveGroup& group, const Vector& jump_times,
                       const std::vector<SwitchTime>& switch_times, EventSchedule& schedule) {
  const TimeSpan& span = group.span;
  schedule.events.clear();
  for (size_t j = 0; j < jump_times.size(); ++j) {
    if (std::isnan(jump_times[j])) return Outcome::not_a_number;
    if (jump_times[j] < span.start - span.blur) return Outcome::event_before_start;
    if (jump_times[j] < span.end - 2 * span.blur) schedule.events.push_back(j);
  }
  std::ranges::sort(schedule.events, {}, [&](size_t j) { return std::pair{jump_times[j], j}; });

  std::vector<Breakpoint>& breakpoints = schedule.breakpoints;
  breakpoints.clear();
  size_t event = 0;
  const auto breakpoint_at = [&](double time) -> Breakpoint& {
    if (breakpoints.empty() || time > breakpoints.back().when.time + 2 * span.blur) {
      breakpoints.push_back({{std::max(time, span.start)}, event});
    }
    return breakpoints.back();
  };
  const auto add_jumps_until = [&](double time) {
    for (; event < schedule.events.size() && jump_times[schedule.events[event]] <= time; ++event) {
      ++breakpoint_at(jump_times[schedule.events[event]]).events;
    }
  };
  for (const SwitchTime& when : switch_times) {
    if (when.time >= span.end - 2 * span.blur) break;
    add_jumps_until(when.time);
    Breakpoint& stop = breakpoint_at(when.time);
    if (when.value != kNoIndex) stop.when = {stop.when.time, when.value, when.slope};
  }
  add_jumps_until(span.end);
  breakpoints.push_back({{span.end}, event});
  return Outcome::solved;
}

const Vector& SolveSetup::inputs(const Solve& solve, size_t direction) {
  evaluate_terms(solve.group->inputs, batch_, solve, direction, inputs_);
  return inputs_;
}

void SolveSetup::initial_states(const Solve& solve, size_t direction, Vector& states) const {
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
    if (!add_switch_times(dynamics_.switches, group.moving_switches, *switches_, group.span,
                          switch_times_)) {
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
  const double before = stop.when.time - solve.group->span.blur;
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

void SolveSetup::cross(const Solve& solve, size_t direction, const EventSchedule& schedule,
                       const Breakpoint& stop, Vector& states) {
  const size_t row = row_of(solve, direction), count = batch_.system.states;
  const double time = stop.when.time, blur = solve.group->span.blur;
  inputs(solve, direction);
  const double late = row == kNoIndex ? 0 : delay(solve, row, schedule, stop, states);
  drift(time - blur, late, states);
  // Every amount sees the states as they were before any event of this time.
  if (dynamics_.amounts && stop.events > 0) run(amounts_, *dynamics_.amounts, time, states);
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
  drift(time + 3 * blur, -late, states);
}

}  // namespace retrodict::impl
