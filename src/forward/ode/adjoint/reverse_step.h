#pragma once

// The discrete adjoint of one step, in each of a strip of lanes (Sandu 2006).
// The step is taken again for its stages, and they are then undone from the last to the first.

#include "forward/ode/adjoint/path.h"
#include "forward/ode/lane_bank.h"

namespace retrodict::impl {

class ReverseStep {
 public:
  static constexpr size_t kWidth = kLeastOdeLanes;
  using Strip = std::array<double, kWidth>;

  ReverseStep(const OdeSystem& system, const Dynamics& dynamics, bool implicit);

  /// For a new solve in that lane. Its gradients start at 0.
  void begin(size_t lane, const Vector& inputs);
  /// Which step the lane is to undo. A lane that is given none is left with meaningless gradients.
  void load(size_t lane, const SolvePath::Step& step, std::span<const double> states);
  /// Adds the weights of an output at a time within that step.
  void add_output(size_t lane, double time, std::span<const double> weights);
  /// Turns `by_states` from the gradient after the step to that before it, and adds to `by_inputs`.
  void run();

  std::vector<Strip> by_states, by_inputs;

 private:
  template <class Method>
  void undo_stages();
  template <class Method>
  void undo_rates(size_t stage);
  void undo_jacobian(size_t stage);
  void solve_transposed(std::span<Strip> x) const;
  Strip clock(double share) const;
  std::span<Strip> of_stage(size_t stage) {
    return std::span(by_stages_).subspan(stage * by_states.size(), by_states.size());
  }

  LaneBank bank_;
  RateAdjoint::Port rates_;
  std::optional<RateAdjoint::Port> jacobian_;  ///< for the implicit method
  std::vector<Strip> by_stages_, by_outputs_;  ///< the second goes straight to the step's start
};

}  // namespace retrodict::impl
