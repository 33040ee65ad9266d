#pragma once

// Events that happen when a condition turns true. A condition can change only where one of its
// comparisons does. Those of the time alone are switches, at which the solvers stop anyway; those
// of the states are followed here, along each step.

#include <functional>

#include "forward/ode/function.h"
#include "forward/ode/ode.h"
#include "forward/ode/outcome.h"
#include "forward/ode/switches.h"

namespace retrodict::impl {

/// A comparison's gap is the difference of its two sides.
struct Triggers {
  size_t count = 0, comparisons = 0;  ///< elements of each
  OdeFunction truths;                 ///< the conditions, the comparisons, and their gaps
  /// The amounts and their derivatives by the time; the gaps, and their rates along the solution.
  OdeFunction jumps;
};

/// Each amount is as long as its condition.
Triggers compile_triggers(const OdeArguments& arguments, const std::vector<Node>& rates,
                          const std::vector<Node>& conditions, const std::vector<Node>& amounts);

/// What one condition changes.
struct TriggeredElement {
  size_t element;
  OdeTrigger::Meeting meeting;
};

/// What one solve remembers of its triggers.
struct TriggerState {
  enum class Truth : char { no, yes, undefined };
  struct History {
    double last = kNaN;  ///< the time at which it last fired
    double longest_wait = 0;
  };
  std::vector<Truth> truths;       ///< the conditions, then the comparisons
  std::vector<History> histories;  ///< for each condition
};

/// A step that a solver has taken.
struct StepPath {
  double from = 0, to = 0;
  double earliest = 0, latest = 0;  ///< the times that formulas may see, just inside the stops
  double blur = 0;
  std::function<void(double time, Vector& states)> interpolate;  ///< without the derivatives

  double clock(double time) const { return std::max(std::min(time, latest), earliest); }
  /// Times closer than this are not told apart.
  double resolution() const;
};

/// A moment at which a condition has just turned true, or has ceased to be a number.
struct Firing {
  double time = 0, clock = 0, resolution = 0;
  size_t comparison = kNoIndex;  ///< the one that turned it
};

/// Works on the triggers of one Dynamics, for one thread. With derivatives, a vector of states or
/// inputs is twice as long, as for a SolveSetup.
class TriggerWatch {
 public:
  TriggerWatch(const Triggers& triggers, size_t states, bool derivatives);

  /// For the calls that follow.
  void set_inputs(const Vector& inputs);
  /// Notes what holds at the start, which fires nothing.
  Outcome arm(TriggerState& state, double time, const Vector& states);
  /// The first firing within a step. It takes `state` to just before that, or to the step's end.
  std::optional<Firing> search(TriggerState& state, const StepPath& path);
  /// Notes the time of a firing in `state`; false if it comes too soon after the last to follow.
  bool admit(TriggerState& state, const Firing& firing, const Vector& states);
  /// The derivative of a firing's time along the direction: −δgap / (d gap / dt).
  double delay(const Firing& firing, const Vector& states);
  /// Makes the jumps of the conditions that have turned true, then of any that those turn true.
  /// `elements` has one for each condition, and `delay` is the derivative of `time`.
  Outcome fire(TriggerState& state, const std::vector<TriggeredElement>& elements, double time,
               double delay, Vector& states);

 private:
  using Truth = TriggerState::Truth;
  static constexpr size_t kSamples = 8;

  void read(double time, const Vector& states);
  Truth truth(size_t index, size_t sample = 0) const;
  bool turns_true(const TriggerState& state, size_t condition) const;
  bool keep_truths(TriggerState& state) const;
  bool may_touch(size_t sample) const;
  std::optional<double> first_change(const TriggerState& state, const StepPath& path, double from,
                                     double to);
  bool settle_meetings(const std::vector<TriggeredElement>& elements);
  void run_jumps(double time, const Vector& states);

  const Triggers& triggers_;
  bool derivatives_;
  OdeFunction::Port truths_, jumps_;
  Vector sampled_;
  Indices fired_;
  size_t closer_looks_left_ = 0;
};

}  // namespace retrodict::impl
