#pragma once

#include "forward/ode/ode_lanes.h"
#include "forward/ode/system.h"

namespace retrodict::impl {

/// The memory and the tapes behind an OdeLanes, for one Dynamics and one method.
class LaneBank {
 public:
  LaneBank(const OdeSystem& system, const Dynamics& dynamics, size_t width, bool implicit,
           bool derivatives);
  LaneBank(const LaneBank&) = delete;
  LaneBank& operator=(const LaneBank&) = delete;

  void set_inputs(const Vector& inputs, size_t lane);
  /// See OdeKernels.
  void begin() { kernels_.begin(lanes); }
  std::uint64_t step() {
    return (jacobian_ ? kernels_.implicit_step : kernels_.explicit_step)(lanes);
  }

  std::vector<OdeLanes::Element> elements;
  OdeLanes lanes{};

 private:
  void attach(RateJacobian& jacobian, bool derivatives);

  const OdeKernels& kernels_;
  OdeFunction::Port port_;
  std::optional<OdeFunction::Port> jacobian_;
  std::vector<const double*> entries_;
  std::vector<OdeLanes::Strip> factors_, unknowns_;
};

}  // namespace retrodict::impl
