#include "forward/ode/adjoint/reverse_step.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

using Strip = ReverseStep::Strip;
constexpr size_t kWidth = ReverseStep::kWidth;

Strip strip_at(const double* lanes) {
  Strip strip;
  std::copy_n(lanes, kWidth, strip.begin());
  return strip;
}

Strip strip_of(double value) {
  Strip strip;
  strip.fill(value);
  return strip;
}

Strip times(Strip a, Strip b) {
  for (size_t w = 0; w < kWidth; ++w) a[w] *= b[w];
  return a;
}

void add_product(Strip& to, Strip a, Strip b) {
  for (size_t w = 0; w < kWidth; ++w) to[w] += a[w] * b[w];
}

/// As in the factors, an infinite slope is left out.
Strip finite_at(const double* lanes) {
  Strip strip = strip_at(lanes);
  for (double& value : strip) value = 0 * value == 0 ? value : 0;
  return strip;
}

}  // namespace

ReverseStep::ReverseStep(const OdeSystem& system, const Dynamics& dynamics, bool implicit)
    : by_states(system.states),
      bank_(system, dynamics, kWidth, implicit, false),
      rates_(dynamics.adjoint->port(kWidth, false)),
      by_stages_(kMostStages * system.states),
      by_outputs_(system.states) {
  by_inputs.resize(rates_.inputs.size());
  if (implicit) jacobian_ = dynamics.adjoint->port(kWidth, true);
}

void ReverseStep::begin(size_t lane, const Vector& inputs) {
  bank_.set_inputs(inputs, lane);
  for (size_t k = 0; k < by_inputs.size(); ++k) {
    rates_.inputs[k][lane] = inputs[k];
    if (jacobian_) jacobian_->inputs[k][lane] = inputs[k];
    by_inputs[k][lane] = 0;
  }
  for (Strip& strip : by_states) strip[lane] = 0;
}

void ReverseStep::load(size_t lane, const SolvePath::Step& step, std::span<const double> states) {
  OdeLanes& lanes = bank_.lanes;
  lanes.time[lane] = step.began;
  lanes.stop[lane] = step.ended;
  lanes.step[lane] = step.ended - step.began;
  lanes.earliest[lane] = step.earliest;
  lanes.latest[lane] = step.latest;
  for (size_t e = 0; e < states.size(); ++e) bank_.elements[e].now[lane] = states[e];
}

void ReverseStep::add_output(size_t lane, double time, std::span<const double> weights) {
  const double offset = time - bank_.lanes.time[lane], x = offset / bank_.lanes.step[lane];
  for (size_t j = 0; j < Tsitouras::kStages; ++j) {
    const double share = offset * Tsitouras::dense_weight(j, x);
    for (size_t e = 0; e < weights.size(); ++e) of_stage(j)[e][lane] += share * weights[e];
  }
  for (size_t e = 0; e < weights.size(); ++e) by_outputs_[e][lane] += weights[e];
}

Strip ReverseStep::clock(double share) const {
  const OdeLanes& lanes = bank_.lanes;
  Strip time;
  for (size_t w = 0; w < kWidth; ++w) {
    time[w] = std::max(std::min(lanes.began[w] + share * lanes.taken[w], lanes.latest[w]),
                       lanes.earliest[w]);
  }
  return time;
}

// With L U for the matrix, in the order of the pivots: Uᵀ, then Lᵀ.
void ReverseStep::solve_transposed(std::span<Strip> x) const {
  const OdeLanes::Plan& plan = bank_.lanes.plan;
  const auto factor = [&](size_t e) { return strip_at(bank_.lanes.factors[e].lanes); };
  const auto eliminate = [&](size_t r, size_t first, size_t last) {
    const Strip minus = times(x[plan.order[r]], strip_of(-1));
    for (size_t e = first; e < last; ++e)
      add_product(x[plan.order[plan.columns[e]]], factor(e), minus);
  };
  for (size_t r = 0; r < x.size(); ++r) {
    x[plan.order[r]] = times(x[plan.order[r]], factor(plan.diagonals[r]));
    eliminate(r, plan.diagonals[r] + 1, plan.row_starts[r + 1]);
  }
  for (size_t r = x.size(); r-- > 0;) eliminate(r, plan.row_starts[r], plan.diagonals[r]);
}

/// Through f(y + h Σⱼ aⱼ kⱼ).
template <class Method>
void ReverseStep::undo_rates(size_t stage) {
  const Strip taken = strip_at(bank_.lanes.taken), one = strip_of(1);
  std::array<Strip, kMostStages> shares;
  for (size_t j = 0; j < stage; ++j) shares[j] = times(taken, strip_of(Method::kWeights[stage][j]));
  std::ranges::copy(clock(Method::kTimes[stage]), rates_.time);
  for (size_t e = 0; e < by_states.size(); ++e) {
    Strip argument = strip_at(bank_.elements[e].before);
    for (size_t j = 0; j < stage; ++j)
      add_product(argument, shares[j], strip_at(bank_.elements[e].stages[j]));
    std::ranges::copy(argument, rates_.states[e]);
    std::ranges::copy(of_stage(stage)[e], rates_.weights[e]);
  }
  rates_.block.run();
  for (size_t e = 0; e < by_states.size(); ++e) {
    const Strip pulled = finite_at(rates_.by_states[e]);
    add_product(by_states[e], one, pulled);
    for (size_t j = 0; j < stage; ++j) add_product(of_stage(j)[e], shares[j], pulled);
  }
  for (size_t k = 0; k < by_inputs.size(); ++k)
    add_product(by_inputs[k], one, strip_at(rates_.by_inputs[k]));
}

/// Through (I/γ − hJ) k = f + Σⱼ cⱼ kⱼ + h d ∂f/∂t, which leaves the stage with the weights on f.
void ReverseStep::undo_jacobian(size_t stage) {
  const std::span<Strip> weights = of_stage(stage);
  solve_transposed(weights);
  RateAdjoint::Port& port = *jacobian_;
  std::ranges::copy(clock(0), port.time);
  std::fill_n(port.drift, kWidth, Rodas::kDrifts[stage]);
  for (size_t e = 0; e < weights.size(); ++e) {
    for (size_t j = 0; j < stage; ++j)
      add_product(of_stage(j)[e], strip_of(Rodas::kCouplings[stage][j]), weights[e]);
    std::copy_n(bank_.elements[e].before, kWidth, port.states[e]);
    std::copy_n(bank_.elements[e].stages[stage], kWidth, port.stage[e]);
    std::ranges::copy(weights[e], port.weights[e]);
  }
  port.block.run();
  const Strip taken = strip_at(bank_.lanes.taken);
  for (size_t e = 0; e < weights.size(); ++e)
    add_product(by_states[e], taken, finite_at(port.by_states[e]));
  for (size_t k = 0; k < by_inputs.size(); ++k)
    add_product(by_inputs[k], taken, finite_at(port.by_inputs[k]));
}

template <class Method>
void ReverseStep::undo_stages() {
  constexpr size_t kLast = Method::kStages - 1;  // its argument is the step's result
  for (size_t j = 0; j < kLast; ++j) {
    const Strip share = times(strip_at(bank_.lanes.taken), strip_of(Method::kWeights[kLast][j]));
    for (size_t e = 0; e < by_states.size(); ++e) add_product(of_stage(j)[e], share, by_states[e]);
  }
  // Only the explicit method's interpolant uses the last stage.
  for (size_t stage = Method::kImplicit ? kLast : kLast + 1; stage-- > 0;) {
    if constexpr (Method::kImplicit) undo_jacobian(stage);
    undo_rates<Method>(stage);
  }
}

void ReverseStep::run() {
  bank_.begin();
  bank_.step();
  jacobian_ ? undo_stages<Rodas>() : undo_stages<Tsitouras>();
  for (size_t e = 0; e < by_states.size(); ++e)
    add_product(by_states[e], strip_of(1), by_outputs_[e]);
  std::ranges::fill(by_stages_, Strip{});
  std::ranges::fill(by_outputs_, Strip{});
}

}  // namespace retrodict::impl
