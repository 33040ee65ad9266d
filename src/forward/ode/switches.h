#pragma once

// The times at which a rate changes abruptly. An adaptive step could jump over a short pulse
// without noticing it, so the solvers stop at each of them.

#include <algorithm>
#include <cmath>
#include <optional>

#include "forward/ode/function.h"

namespace retrodict::impl {

inline constexpr size_t kNoIndex = std::numeric_limits<size_t>::max();
inline constexpr size_t kMostStops = 1'000'000;

/// A function of the time and the inputs alone, whose passing a level changes a rate's form.
struct Switch {
  enum class Levels { zero, whole_numbers, knots };
  Levels levels = Levels::zero;
  bool events = false;  ///< the rate may be discontinuous there
  bool linear = false;  ///< between the times of the switches inside it
  size_t depth = 0;     ///< of those switches
  Indices inputs;       ///< the elements of the inputs that it depends on
  /// Among the results of `Switches::function`: `size` values, their rates of change, any knots.
  size_t first = 0, size = 0, knots = 0;
};

struct Switches {
  std::vector<Switch> all;  ///< by depth
  std::optional<OdeFunction> function;
  /// A rate may jump where a state passes a level, which exact derivatives would overlook.
  bool on_states = false;
  bool smooth_forcing = false;  ///< a rate depends on the time in a way that is not linear

  /// Whether all of their times can be found, however late.
  bool come_to_an_end() const;
};

/// `conditions` are those of any triggers, whose switches in time are stops too.
Switches find_switches(const OdeArguments& arguments, const std::vector<Node>& rates,
                       const std::vector<Node>& conditions);

/// A *timer* is a state with a constant rate: a clock, or a number that only events change. Between
/// jumps it is a straight line in the time, so its switches can be foreseen as the time's are. The
/// function of these takes each timer's value at time 0 on that line.
Switches find_timer_switches(const OdeArguments& arguments, const std::vector<Node>& rates);

struct SwitchTime {
  double time = 0;
  /// For a jump: the switch's value and rate of change, among the function's results.
  size_t value = kNoIndex, slope = kNoIndex;
};

/// The span of a solve. Times closer than `blur` are the same time.
struct TimeSpan {
  double start = 0, end = 0, blur = 0;

  /// Its length, if it has any.
  double scale() const { return end > start ? end - start : 1; }
};

/// What rounding may do to a time between these two.
inline double blur_between(double from, double to) {
  return 2e-14 * std::max(std::abs(from), std::abs(to));
}

/// Adds to `times`, which it keeps in order, those of the chosen switches. `port` has width 1 and
/// holds the inputs. False if there are more than kMostStops.
bool add_switch_times(const Switches& switches, const Indices& chosen, OdeFunction::Port& port,
                      const TimeSpan& span, std::vector<SwitchTime>& times);

}  // namespace retrodict::impl
