#pragma once

// Newton's method finds a state at rest, but not whether the solution goes there. That is certain
// for linear flows between compartments that all drain: −J is then a nonsingular M-matrix, which
// shows in the signs of its entries and pivots (Berman and Plemmons 1994). Any other system
// settles.

#include "forward/ode/function.h"

namespace retrodict::impl {

/// Whether the rates are affine in the states, ignore the time, and are few enough for dense work.
bool suits_newton(const OdeArguments& arguments, const std::vector<Node>& rates);

class LinearSteadyState {
 public:
  explicit LinearSteadyState(const OdeFunction& rates);

  /// Any changes along a direction, which follow the inputs, are ignored.
  void factorise(const Vector& inputs);
  /// Writes the states, and their changes if `states` has room for those. False, with the states as
  /// they were, if the system is not of that kind.
  bool solve(const Vector& inputs, Vector& states);

 private:
  void substitute(std::span<double> x) const;

  OdeFunction::Port port_;
  Matrix factors_;  ///< L and U of −J
  Vector steady_;   ///< empty where there is none
};

}  // namespace retrodict::impl
