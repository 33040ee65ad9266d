#pragma once

#include <array>
#include <optional>

#include "forward/ode/detached_rates.h"

namespace retrodict::impl {

/// The gradients, by the states and the inputs, that a step's adjoint takes. With u for weights,
/// they are those of uᵀ f, or at second order of uᵀ (J k + d ∂f/∂t). Each is compiled when first
/// needed.
class RateAdjoint {
 public:
  RateAdjoint(const OdeArguments& arguments, const std::vector<Node>& rates)
      : own_(arguments, rates) {}

  /// Working memory, with a pointer to the lanes of each element.
  struct Port {
    Tape::Block block;
    double *time = nullptr, *drift = nullptr;  ///< the second is d
    std::vector<double*> states, inputs, weights, stage;
    std::vector<const double*> by_states, by_inputs;
  };
  /// Safe to call from several threads.
  Port port(size_t width, bool second_order);

 private:
  Tape compile(bool second_order);

  DetachedRates own_;
  std::array<std::optional<Tape>, 2> tapes_;
};

}  // namespace retrodict::impl
