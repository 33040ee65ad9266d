#pragma once

// What the explicit and the stiff solver share: a solve's set-up, its stops and its outputs.

#include "forward/ode/system.h"

namespace retrodict::impl {

enum class Outcome : char {
  solved,
  open,  ///< not tried yet, or found to be stiff
  not_a_number,
  blows_up,
  too_many_steps,
  event_before_start,
  too_many_stops,
  bdf_failed
};

/// The error that a step may make in a state is
/// absolute + relative × (its size + own × its peak so far + shared × the peak of any state).
struct Tolerance {
  double relative, absolute, own, shared;
};
Tolerance tolerance_of(const OdeSettings& settings);

/// A state that has decayed is left as noise about 0, of which a logarithm or a Poisson mean cannot
/// take the negative half. So a value below 0 by less than the solver's error changes sign. That
/// error is what a step may have made at the state's peak.
inline double reflected_within_error(double value, double peak, const OdeSettings& settings) {
  constexpr double kOvershoot = 30;  // of atol, by an explicit method at its limit of stability
  if (!(value < 0)) return value;
  return -value < settings.rtol * peak + kOvershoot * settings.atol.value_or(0) ? -value : value;
}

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

  Outcome& outcome(const Solve& solve) {
    return outcomes[solve.group->index * inputs.cols() + solve.point];
  }
};

/// Orders a solve's events and switch times. `jump_times` has one for each of the group's jumps.
Outcome plan_itinerary(const SolveGroup& group, const Vector& jump_times,
                       const std::vector<SwitchTime>& switch_times, EventSchedule& schedule);

/// Scalar work on the solves of one Dynamics, for one thread. A direction is a position in a
/// group's `directions`, or kNoIndex for none. With derivatives, a vector of states or inputs is
/// twice as long: the values, then their changes along the direction.
class SolveSetup {
 public:
  SolveSetup(const SolveBatch& batch, const Dynamics& dynamics)
      : batch_(batch), dynamics_(dynamics) {}

  const Vector& inputs(const Solve& solve, size_t direction);
  void initial_states(const Solve& solve, size_t direction, Vector& states) const;
  /// Points `itinerary` at the group's own, or at `storage` once that is filled.
  Outcome plan(const Solve& solve, EventSchedule& storage, const EventSchedule*& schedule);
  /// Whether anything happens to the states or their derivatives at a stop.
  bool changes_states(const Breakpoint& stop) const {
    return stop.events > 0 || (batch_.derivatives && stop.when.value != kNoIndex);
  }
  /// Takes the states from just before a stop to just after it.
  void cross(const Solve& solve, size_t direction, const EventSchedule& schedule,
             const Breakpoint& stop, Vector& states);

 private:
  using Port = OdeFunction::Port;
  Port& run(std::optional<Port>& port, const OdeFunction& function, double time,
            const Vector& states);
  double delay(const Solve& solve, size_t row, const EventSchedule& schedule,
               const Breakpoint& stop, const Vector& states);
  void drift(double time, double delay, Vector& states);

  const SolveBatch& batch_;
  const Dynamics& dynamics_;
  std::optional<Port> rates_, amounts_, switches_, switch_slopes_;
  Vector inputs_, jump_times_;
  std::vector<SwitchTime> switch_times_;
};

/// The most steps that a solve may take, where a plain one would be allowed `usual`.
size_t step_limit(const OdeSettings& settings, const SolveGroup& group,
                  const EventSchedule& schedule, size_t usual);

}  // namespace retrodict::impl
