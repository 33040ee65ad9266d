#pragma once

// When a solution has reached its steady state. Unless newton.h is sure of the answer, the solve
// goes on, so that it keeps what the equations conserve and ends in its own basin.

#include <functional>

#include "forward/ode/function.h"
#include "forward/ode/outcome.h"
#include "forward/ode/switches.h"
#include "forward/ode/tolerance.h"

namespace retrodict::impl {

/// About the spectral radius of the rates' Jacobian, by power iteration; 0 if it has none. `rates`
/// has width 1 and the derivative.
double fastest_rate(OdeFunction::Port& rates, double time, const Vector& states,
                    const Vector& inputs);

/// Compares the states at times that grow geometrically, which suits any unit of time and costs an
/// implicit method about a step each. It ignores the derivatives, so all directions end together.
class Settling {
 public:
  /// From the end of the span, with the states and their `fastest_rate` there.
  Settling(const Tolerance& tolerance, const TimeSpan& span, std::span<const double> states,
           double speed);

  double next_check() const { return origin_ + elapsed_; }
  /// At that time. Gives nothing while the solve has to go on. Once it is solved, the states that
  /// are dying away have been set to 0. `speed` gives the `fastest_rate`.
  std::optional<Outcome> check(Vector& states, const std::function<double()>& speed);

 private:
  struct Element {
    double value = 0, peak = 0;
    double change = 0, earlier_change = 0;  ///< between the last checks
  };
  double size_of(const Element& element) const;
  bool is_within_tolerance(const Element& element) const;
  bool is_quiet(const Element& element) const;

  Tolerance tolerance_;
  std::vector<Element> elements_;
  double origin_, elapsed_ = 0;
  double first_speed_, speed_ = 0, highest_ = 0;
  size_t checks_ = 0, quiet_checks_ = 0;
};

}  // namespace retrodict::impl
