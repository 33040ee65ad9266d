#include "forward/ode/newton.h"

#include <algorithm>

#include "core/linalg.h"
#include "formula/derivatives.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostNewtonStates = 64, kJacobianLanes = 8;
/// A pivot that is a smaller share of its entry is mostly rounding, as where a sum is conserved.
constexpr double kLeastPivotShare = 1e-7;

/// LU in place, with no exchanges. False unless it is a nonsingular M-matrix.
bool factorise_m_matrix(Matrix& a) {
  const Vector entries = diagonal(a);
  for (size_t i = 0; i < a.rows(); ++i) {
    for (size_t j = 0; j < a.rows(); ++j) {
      if (i != j && !(a(i, j) <= 0)) return false;
    }
  }
  for (size_t k = 0; k < a.rows(); ++k) {
    if (!(entries[k] > 0 && a(k, k) > kLeastPivotShare * entries[k])) return false;
    for (size_t i = k + 1; i < a.rows(); ++i) {
      const double factor = a(i, k) /= a(k, k);
      for (size_t j = k + 1; factor != 0 && j < a.rows(); ++j) a(i, j) -= factor * a(k, j);
    }
  }
  return true;
}

}  // namespace

bool suits_newton(const OdeArguments& arguments, const std::vector<Node>& rates) {
  const auto any_depends = [](const std::vector<Node>& nodes, const std::vector<Node>& sources) {
    return std::ranges::any_of(nodes, [&](Node node) { return depends_on(node, sources); });
  };
  if (element_count(rates) > kMostNewtonStates || any_depends(rates, {arguments.time}))
    return false;
  std::vector<Node> directions;
  directions.reserve(arguments.states.size());
  for (const Node state : arguments.states) directions.push_back(state.graph().input(state.size()));
  return !any_depends(push_forward(rates, arguments.states, directions), arguments.states);
}

LinearSteadyState::LinearSteadyState(const OdeFunction& rates)
    : port_(rates.port(kJacobianLanes, true)), factors_(rates.size(), rates.size()) {}

// One step from 0, where nothing cancels in the rates.
void LinearSteadyState::factorise(const Vector& inputs) {
  const size_t size = factors_.rows(), count = port_.inputs.size() / 2;
  for (size_t k = 0; k < 2 * count; ++k)
    std::fill_n(port_.inputs[k], kJacobianLanes, k < count ? inputs[k] : 0);
  for (size_t first = 0; first < size; first += kJacobianLanes) {
    for (double* lanes : port_.states) std::fill_n(lanes, kJacobianLanes, 0.0);
    const size_t columns = std::min(kJacobianLanes, size - first);
    for (size_t w = 0; w < columns; ++w) port_.states[size + first + w][w] = 1;
    port_.block.run();
    for (size_t i = 0; i < size; ++i) {
      for (size_t w = 0; w < columns; ++w) factors_(i, first + w) = -port_.results[size + i][w];
    }
  }
  steady_.clear();
  if (!factorise_m_matrix(factors_)) return;
  for (size_t i = 0; i < size; ++i) steady_.push_back(*port_.results[i]);
  substitute(steady_);
  if (!all_finite(steady_)) steady_.clear();
}

void LinearSteadyState::substitute(std::span<double> x) const {
  for (size_t i = 0; i < x.size(); ++i) x[i] -= dot(factors_.row(i).first(i), x.first(i));
  for (size_t i = x.size(); i-- > 0;)
    x[i] = (x[i] - dot(factors_.row(i).subspan(i + 1), x.subspan(i + 1))) / factors_(i, i);
}

// The changes solve −J s = ∂f/∂p.
bool LinearSteadyState::solve(const Vector& inputs, Vector& states) {
  if (steady_.empty()) return false;
  const size_t size = steady_.size();
  std::ranges::fill(states, 0.0);
  std::ranges::copy(steady_, states.begin());
  if (states.size() == size) return true;
  port_.set_inputs(inputs.data());
  port_.set_states(states.data());
  port_.block.run();
  for (size_t i = 0; i < size; ++i) states[size + i] = *port_.results[size + i];
  substitute(std::span(states).subspan(size));
  return true;
}

}  // namespace retrodict::impl
