#pragma once

// What the explicit and the stiff solver share: a solve's set-up, its stops and its outputs.

#include "forward/ode/adjoint/path.h"
#include "forward/ode/newton.h"
#include "forward/ode/schedule.h"
#include "forward/ode/settling.h"

namespace retrodict::impl {

/// One group at one point.
struct Solve {
  const SolveGroup* group = nullptr;
  size_t point = 0;
};

/// One call of the model. Solves write to disjoint parts of it.
struct SolveBatch {
  const OdeSystem& system;
  const Matrix& inputs;
  bool derivatives = false;
  Budget& budget;
  Matrix outputs, sensitivities;
  std::vector<Outcome> outcomes;
  std::vector<SolvePath> paths;  ///< empty unless they are to be kept

  size_t place(const Solve& solve) const {
    return solve.group->index * inputs.cols() + solve.point;
  }
  Outcome& outcome(const Solve& solve) { return outcomes[place(solve)]; }
  SolvePath& path(const Solve& solve) { return paths[place(solve)]; }
};

/// Scalar work on the solves of one Dynamics, for one thread. A direction is a position in a
/// group's `directions`, or kNoIndex for none. With derivatives, a vector of states or inputs is
/// twice as long: the values, then their changes along the direction.
class SolveSetup {
 public:
  SolveSetup(const SolveBatch& batch, const Dynamics& dynamics);

  const Vector& inputs(const Solve& solve, size_t direction);
  void initial_states(const Solve& solve, size_t direction, Vector& states) const;
  /// Points `schedule` at the group's own, or at `storage` once that is filled.
  Outcome plan(const Solve& solve, EventSchedule& storage, const EventSchedule*& schedule);
  /// Whether anything happens to the states or their derivatives at a stop.
  bool changes_states(const Breakpoint& stop) const {
    return stop.events > 0 || watch_ || (batch_.derivatives && stop.when.value != kNoIndex);
  }
  /// Takes the states from just before a stop to just after it.
  Outcome cross(const Solve& solve, size_t direction, const EventSchedule& schedule,
                const Breakpoint& stop, TriggerState& triggers, Vector& states);

  bool has_timers() const { return !dynamics_.timer_switches.all.empty(); }
  /// The times within a span just before a timer switches a rate, the latest first. The solver
  /// pauses at each. `states` are those at the span's start, and must not jump within it.
  Vector find_pauses(const Solve& solve, const TimeSpan& span, Vector states);
  /// Takes the states from a pause to just after its switch, and gives that time.
  double pass_pause(const Solve& solve, double time, double blur, Vector& states);

  bool has_triggers() const { return watch_.has_value(); }
  /// At the start, if there are triggers.
  Outcome arm(const Solve& solve, TriggerState& triggers, const Vector& states);
  /// See TriggerWatch::search.
  std::optional<Firing> find_firing(const Solve& solve, TriggerState& triggers,
                                    const StepPath& path);
  /// Takes the states from just before a firing to just after it.
  Outcome cross(const Solve& solve, size_t direction, const Firing& firing, TriggerState& triggers,
                Vector& states);

  /// Once the last breakpoint is behind: moves to the steady state, if Newton's method is sure of
  /// it.
  bool solve_steady_state(const Solve& solve, size_t direction, Vector& states);
  /// Or else.
  Settling begin_settling(const Solve& solve, const TimeSpan& span, const Vector& states);
  /// See Settling::check.
  std::optional<Outcome> check(const Solve& solve, Settling& settling, Vector& states);

 private:
  using Port = OdeFunction::Port;
  Port& run(std::optional<Port>& port, const OdeFunction& function, double time,
            const Vector& states);
  double delay(const Solve& solve, size_t row, const EventSchedule& schedule,
               const Breakpoint& stop, const Vector& states);
  void drift(double time, double delay, Vector& states);
  void add_amounts(const Solve& solve, size_t row, const EventSchedule& schedule,
                   const Breakpoint& stop, Vector& states);
  double speed(const Solve& solve, double time, const Vector& states);

  const SolveBatch& batch_;
  const Dynamics& dynamics_;
  std::optional<Port> rates_, amounts_, switches_, switch_slopes_, timers_, tangents_;
  std::optional<TriggerWatch> watch_;
  std::optional<LinearSteadyState> steady_;
  size_t steady_place_ = kNoIndex;  ///< of the solve that it has factorised
  Vector inputs_, jump_times_;
  std::vector<SwitchTime> switch_times_;
};

}  // namespace retrodict::impl
