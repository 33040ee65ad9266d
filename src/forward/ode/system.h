#pragma once

// A system as the solvers see it: compiled, and free of the graph.

#include "forward/ode/adjoint/rate_adjoint.h"
#include "forward/ode/band.h"
#include "forward/ode/jacobian.h"
#include "forward/ode/ode.h"
#include "forward/ode/switches.h"
#include "forward/ode/triggers.h"

namespace retrodict::impl {

/// offset + factor × one row of the model's inputs, or the offset alone.
struct Term {
  double offset = 0, factor = 0;
  size_t row = kNoIndex;

  bool varies() const { return row != kNoIndex; }
  double value(const Matrix& inputs, size_t point) const {
    return varies() ? offset + factor * inputs(row, point) : offset;
  }
  double slope(size_t direction) const { return row == direction ? factor : 0; }
};

/// The equations of one or more groups, which differ only in their inputs.
struct Dynamics {
  OdeFunction rates;
  std::optional<OdeFunction> amounts;  ///< of the events that depend on the states
  Switches switches;
  JacobianBand band;
  /// For stiff solves on the lanes. A system too dense for that has none, and goes to CVODES.
  std::shared_ptr<RateJacobian> jacobian;
  std::optional<Triggers> triggers;
  std::shared_ptr<RateAdjoint> adjoint;  ///< all of a system's have one, or none has
  bool is_linear = false;                ///< known only where it settles: see `suits_newton`
  Switches timer_switches;
};

struct Event {
  Term time, amount;
  size_t element = 0;
  size_t formula = kNoIndex;  ///< a result of Dynamics::amounts, in place of `amount`
  size_t turn = 0;
};

/// A time at which a solve begins afresh.
struct Breakpoint {
  SwitchTime when;
  size_t first_jump = 0, events = 0;  ///< within EventSchedule::events
  size_t outputs = 0;                 ///< how many come before it
  bool is_later_turn = false;         ///< at the time of the breakpoint before
};

struct EventSchedule {
  std::vector<Breakpoint> breakpoints;  ///< in order; the last is the end
  Indices events;                       ///< of the group, in order of time
  TimeSpan span;                        ///< the group's; if it settles, up to its last stop
  double longest_step = kInfinity;      ///< within that span
};

struct SolveGroup {
  size_t index = 0, dynamics = 0;
  std::vector<Term> inputs, initial;
  std::vector<Event> events;
  bool events_take_turns = false;
  std::vector<TriggeredElement> triggered;
  TimeSpan span;  ///< up to the last finite time
  Vector times;
  Indices turns;
  double longest_step = kInfinity, fewest_steps = 0;
  std::optional<size_t> continues;

  Indices moving_switches;  ///< those that depend on parameters
  std::vector<SwitchTime> fixed_switch_times;
  std::optional<EventSchedule> schedule;  ///< where no parameter can change it

  Indices directions;  ///< the rows of the model's inputs that it uses
  size_t first_output = 0;
  size_t first_sensitivity = 0;  ///< among rows that run through directions, then outputs

  bool settles() const { return !times.empty() && times.back() == kInfinity; }
};

struct OdeSystem {
  std::vector<Dynamics> dynamics;
  std::vector<SolveGroup> groups;
  size_t states = 0;  ///< elements in all
  size_t inputs = 0, outputs = 0, sensitivities = 0;
  OdeSettings settings;
  double patience = 1;  ///< a factor on the usual limit to the steps

  size_t outputs_of(const SolveGroup& group) const { return group.times.size() * states; }
};

std::shared_ptr<ForwardModel> ode_model(OdeSystem system);

}  // namespace retrodict::impl
