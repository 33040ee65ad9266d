#include "checks/solver_check.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

constexpr double kTightening = 0.01;
/// Of the change in log-likelihood over the posterior: a mean moves by at most this many sds.
constexpr double kMostSpread = 0.05;

/// Points at even steps through the sample's weight, or else the optimum.
Matrix points_to_solve_again(const Inference& inference, size_t count) {
  if (!inference.optima.empty()) return Matrix::repeat(inference.optima.front().values);
  const Sample& sample = inference.sample;
  const size_t size = sample.parameters.cols();
  count = std::min(count, size);
  Indices chosen;
  double passed = 0;
  for (size_t i = 0; i < size; ++i) {
    passed += sample.weights.empty() ? 1.0 / size : sample.weights[i];
    while (chosen.size() < count && chosen.size() + 0.5 < passed * count) chosen.push_back(i);
  }
  return sample.parameters.columns(chosen);
}

/// A flagged result is not, unless the solver's noise may be what stalled its climb.
bool is_worth_checking(const Inference& inference) {
  return std::ranges::all_of(inference.warnings, [&](const Diagnostic& one) {
    return !one.flags || (one.code == "not-converged" && !inference.optima.empty());
  });
}

Vector likelihoods_of(const Candidate& candidate, const Matrix& parameters) {
  const TargetPtr own = candidate.target()->variant({.own_parameters = true, .with_prior = false});
  return own->evaluate(parameters).log_likelihood;
}

void judge_changes(Vector changes, double tolerance, Inference& inference) {
  std::erase_if(changes, [](double change) { return !std::isfinite(change); });
  if (changes.empty()) return;
  const double count = static_cast<double>(changes.size());
  const double shift = log_sum_exp(changes) - std::log(count);
  const double spread =
      norm(changes - Vector(changes.size(), sum(changes) / count)) / std::sqrt(count);
  double allowed = kMostSpread;
  if (std::optional<Estimate>& evidence = inference.log_evidence) {
    allowed = std::max(evidence->error, tolerance);
    evidence->value += shift;
    evidence->error = std::hypot(evidence->error, spread / std::sqrt(count));
  }
  if (std::abs(shift) <= allowed && spread <= kMostSpread) return;
  inference.warnings.push_back(
      flag("solver-tolerance", {{"factor", 1 / kTightening}, {"shift", shift}, {"spread", spread}},
           inference.optima.empty() ? "" : "optimum"));
}

}  // namespace

void check_solver_tolerance(const Description& description, const Problem& problem,
                            const Context& context, Findings& findings) {
  const auto has_ode = [&](size_t k) {
    return description.root.find("ode") != nullptr || description.petab ||
           problem.candidates[k]->model()->spec.ode != nullptr;
  };
  if (std::ranges::none_of(std::views::iota(size_t{0}, problem.candidates.size()), has_ode)) return;
  Description without_predictions = description;
  std::erase_if(without_predictions.root.children,
                [](const ConfigNode& entry) { return entry.key == "predict"; });
  const std::shared_ptr<Budget> shared(std::shared_ptr<Budget>(), &context.budget);  // not owned
  std::optional<Problem> strict;
  for (size_t k = 0; k < problem.candidates.size(); ++k) {
    Inference& inference = findings.inferences[k];
    const Matrix points = points_to_solve_again(inference, context.thrifty ? 12 : 32);
    if (!has_ode(k) || points.cols() == 0 || !is_worth_checking(inference)) continue;
    Vector tuned;
    for (const Candidate::Tunable& tunable : problem.candidates[k]->tunables)
      tuned.push_back(tunable.value);
    try {
      context.budget.require(0);
      if (!strict) {
        strict = load_problem(without_predictions,
                              {.budget = shared, .solver_tolerance_factor = kTightening});
      }
      const CandidatePtr again =
          tuned.empty() ? strict->candidates[k] : strict->candidates[k]->retuned(tuned);
      judge_changes(likelihoods_of(*again, points) - likelihoods_of(*problem.candidates[k], points),
                    context.tolerance.value_or(kDefaultTolerance), inference);
    } catch (const Stopped& stop) {
      inference.warnings.push_back(stopped_flag(stop));
    }
  }
}

}  // namespace retrodict::impl
