#include "forward/ode/lane_bank.h"

#include "core/instruction_set.h"
#include "forward/ode/tolerance.h"

namespace retrodict::impl {

RETRODICT_DECLARE_PER_SET(extern const OdeKernels kOdeKernels)

LaneBank::LaneBank(const OdeSystem& system, const Dynamics& dynamics, size_t width, bool implicit,
                   bool derivatives)
    : elements(system.states * (derivatives ? 2 : 1)),
      kernels_(RETRODICT_FOR_SET(instruction_set(), kOdeKernels)),
      port_(dynamics.rates.port(width, derivatives)) {
  for (size_t e = 0; e < elements.size(); ++e) {
    elements[e].argument = port_.states[e];
    elements[e].result = port_.results[e];
  }
  const Tolerance tolerance = tolerance_of(system.settings);
  lanes.elements = elements.data();
  lanes.width = width;
  lanes.size = elements.size();
  lanes.controlled = system.states;
  lanes.relative = tolerance.relative;
  lanes.absolute = tolerance.absolute;
  lanes.own = tolerance.own;
  lanes.shared = tolerance.shared;
  lanes.time_argument = port_.time;
  lanes.run_tape = [](void* block) { static_cast<Tape::Block*>(block)->run(); };
  lanes.block = &port_.block;
  if (implicit) attach(*dynamics.jacobian, derivatives);
}

void LaneBank::attach(RateJacobian& jacobian, bool derivatives) {
  static constexpr OdeLanes::Row kZeros{};
  const OdeFunction& function = jacobian.function();
  jacobian_ = function.port(lanes.width, derivatives);
  for (size_t e = 0; e < elements.size(); ++e) elements[e].jacobian_argument = jacobian_->states[e];
  for (size_t first = 0; first < jacobian_->results.size(); first += function.size()) {
    for (const size_t source : jacobian.sources())
      entries_.push_back(source == kNoIndex ? kZeros : jacobian_->results[first + source]);
  }
  const Elimination& plan = jacobian.elimination();
  factors_.resize(entries_.size() * lanes.width / kLeastOdeLanes);
  unknowns_.resize(elements.size());
  lanes.jacobian_block = &jacobian_->block;
  lanes.jacobian_time = jacobian_->time;
  lanes.plan = {plan.order.data(),     plan.row_starts.data(),     plan.columns.data(),
                plan.diagonals.data(), plan.product_starts.data(), plan.products.data()};
  lanes.jacobian = entries_.data();
  lanes.factors = factors_.data();
  lanes.unknowns = unknowns_.data();
}

void LaneBank::set_inputs(const Vector& inputs, size_t lane) {
  port_.set_inputs(inputs.data(), lane);
  if (jacobian_) jacobian_->set_inputs(inputs.data(), lane);
}

}  // namespace retrodict::impl
