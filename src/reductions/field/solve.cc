#include "reductions/field/solve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "core/linalg.h"
#include "methods/transport/grid.h"
#include "reductions/field/chains.h"
#include "reductions/field/correction.h"
#include "reductions/field/determinant.h"
#include "reductions/field/ensemble.h"
#include "reductions/field/gaussian_lift.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {
namespace {

using namespace field_policy;

const FieldModel& field_of(const Candidate& candidate) { return *candidate.model()->field; }

bool is_chain(const std::string& method) { return method == "pcn" || method == "nuts"; }
bool is_ensemble(const std::string& method) { return method == "es-mda" || method == "eki"; }

void refuse_unsuited(const FieldModel& model, const std::string& method) {
  if (model.likelihood.is_linear() || is_ensemble(method)) return;
  if (method == "nuts" && !model.likelihood.has_gradient())
    throw InputError("nuts needs a simulator's adjoints or Jacobians for a field; use pcn or auto");
  if (is_chain(method) || method == "auto" || method == "map" || method == "laplace") return;
  throw InputError(fmt::format(
      "{} cannot take '{}', a field of {} elements that is seen nonlinearly; the methods that can "
      "are auto, map, laplace, pcn, nuts, es-mda and eki",
      method, model.parameter.name, model.size()));
}

void decide(const Candidate& candidate, const Context& context, Inference& inference,
            Decision decision) {
  context.budget.announce(decision.line(candidate.name));
  inference.decisions.push_back(std::move(decision));
}

/// For a fit that failed at the only θ that there is.
void report_no_fit(const Candidate& candidate, const FieldFit& fit, Inference& inference) {
  inference.warnings.push_back(flag(
      "field-unverified",
      {{"name", field_of(candidate).parameter.name},
       {"cause", fit.failure.empty() ? std::string("the data have no likelihood") : fit.failure}},
      "no fit"));
}

/// Work that waits until every candidate has its evidence.
using Postponed = std::vector<std::function<void()>>;

void solve_exactly(const Candidate& candidate, const Context& context, Inference& inference,
                   Postponed& postponed) {
  const FieldModel& model = field_of(candidate);
  const FieldFit fit = fit_field(model, {});
  context.budget.record({.model = model.whole->forward ? 0U : 1U});
  if (!fit.conditional) return report_no_fit(candidate, fit, inference);
  inference.route = "exact";
  const double rounding = fit.conditional->rounding(fit.data) +
                          std::numeric_limits<double>::epsilon() * dot(fit.data, fit.data);
  inference.log_evidence = {fit.log_evidence, rounding};
  inference.unsearched = 0;
  inference.sample = {Matrix(0, 1), {}, {}, Sample::Kind::quadrature};
  if (rounding > context.tolerance.value_or(kDefaultTolerance))
    inference.warnings.push_back(flag("field-rounding", {{"error", rounding}}));
  refine_determinant(*fit.conditional, context, inference);
  const auto lift = [&model, fit, context, &inference] {
    lift_gaussian(model, &fit, context, inference);
  };
  const Conditional::Costs costs = fit.conditional->nanoseconds();
  if (costs.variances < kSlowMap * costs.making) return lift();
  postponed.emplace_back(lift);
}

Inference solve_theta(const CandidatePtr& candidate, const std::string& method,
                      const Context& context, const ThetaSolver& solver) {
  const TargetPtr target = candidate->target();
  if (method != "auto" || target->dimension() > kMostLatticeDimension ||
      target->traits().nanoseconds < kLeastLatticeNanoseconds)
    return solver(candidate, context);
  Context own = context;
  own.ess = std::min(context.ess, std::pow(kLatticeEss, target->dimension()));
  own.options = {};
  own.thrifty = true;  // or the search would take several times the points that the lattice does
  Inference inference = run_grid(target, own);
  if (inference.flagged() && !context.budget.has_ended()) return solver(candidate, context);
  decide(*candidate, context, inference,
         {"route", "grid", "each point takes a factorisation, and a lattice needs the fewest"});
  return inference;
}

void solve_linear(const CandidatePtr& candidate, const std::string& method, const Context& context,
                  const ThetaSolver& solver, Inference& inference) {
  std::vector<Decision> decisions = std::move(inference.decisions);
  inference = solve_theta(candidate, method, context, solver);
  inference.decisions.insert(inference.decisions.begin(), decisions.begin(), decisions.end());
  inference.route = "closed form + " + (inference.route.empty() ? method : inference.route);
  if (inference.sample.parameters.cols() > 0)
    lift_gaussian(field_of(*candidate), nullptr, context, inference);
}

/// The other parameters at the maximum of the field's evidence, and the field at its mode there.
void optimise(const CandidatePtr& candidate, const Context& context, const ThetaSolver& solver,
              Inference& inference) {
  const FieldModel& model = field_of(*candidate);
  const bool alone = candidate->target()->dimension() == 0;
  if (!alone) inference = solver(candidate, context);
  if (!alone && inference.optima.empty()) return;
  const FieldFit fit =
      find_field_mode(model, alone ? Vector() : inference.optima[0].values, context, inference);
  if (!fit.conditional) return report_no_fit(*candidate, fit, inference);
  if (alone) {
    const double at_mode =
        fit.data.empty()
            ? fit.log_likelihood
            : model.likelihood.evaluate({}, as_row(fit.mean()), false).log_likelihood[0];
    inference.optima = {{.log_likelihood = at_mode}};
  }
  if (!fit.converged)
    inference.warnings.push_back(fit.stopped ? stopped_flag(*fit.stopped)
                                             : flag("not-converged", {}, "field"));
  inference.integrated = {.vectors = {summary_of_fit(model, fit)}};
}

/// Every fit comes before any correction, so that a small budget still compares them all.
class NonlinearSolver {
 public:
  NonlinearSolver(const std::string& method, const Context& context)
      : method_(method), context_(context) {}

  void add(const CandidatePtr& candidate, Inference& inference) {
    tasks_.push_back({candidate, &inference, context_});
    tasks_.back().context.random = context_.random.child("field").child(candidate->name);
  }

  void run() {
    for (size_t k = 0; k < tasks_.size(); ++k) fit(k);
    for (size_t k = 0; k < tasks_.size(); ++k) {
      Task& task = tasks_[k];
      if (!task.laplace.fit.conditional) continue;
      if (!sample(task, share(k)))
        report_laplace(field_of(*task.candidate), task.laplace, task.context, *task.inference);
      task.laplace = {};
    }
  }

 private:
  struct Task {
    CandidatePtr candidate;
    Inference* inference;
    Context context;
    FieldLaplace laplace;
  };

  size_t share(size_t k) const { return context_.budget.remaining() / (tasks_.size() - k); }

  /// False where the Laplace fit must stand.
  bool sample(const Task& task, size_t runs) const {
    const FieldModel& model = field_of(*task.candidate);
    Inference& inference = *task.inference;
    if (!is_chain(method_))
      return correct_laplace(model, task.laplace, method_ == "auto", runs, task.context, inference);
    // Chains give no evidence, so where one is needed, annealing does.
    const bool needs_evidence = context_.ranking || context_.tolerance;
    Inference annealed;
    if (needs_evidence) {
      Context own = task.context;
      own.ess = 0;
      correct_laplace(model, task.laplace, true, runs /= 2, own, annealed);
    }
    inference.log_evidence = annealed.log_evidence;
    if (!annealed.log_evidence) inference.approximate_log_evidence = task.laplace.log_evidence;
    append(inference.warnings, annealed.warnings);
    return run_field_chains(model, task.laplace.fit, method_ == "nuts", runs, task.context,
                            inference);
  }

  /// The latest fit of the same field under the same likelihood.
  const FieldFit* guide_for(size_t k) const {
    const Model& own = *field_of(*tasks_[k].candidate).whole;
    for (size_t j = k; j-- > 0;) {
      const Model& other = *field_of(*tasks_[j].candidate).whole;
      if (tasks_[j].laplace.fit.conditional &&
          digest_of(own.likelihood_identity()) == digest_of(other.likelihood_identity()))
        return &tasks_[j].laplace.fit;
    }
    return nullptr;
  }

  void fit(size_t k) {
    Task& task = tasks_[k];
    Inference& inference = *task.inference;
    context_.budget.report("fitting the field", 0);
    try {
      task.laplace = fit_laplace_field(*task.candidate, guide_for(k), share(k), task.context);
    } catch (const Stopped& stop) {
      inference.warnings.push_back(stopped_flag(stop));
      return;
    }
    append(inference.warnings, task.laplace.warnings);
    const FieldFit& found = task.laplace.fit;
    if (!found.conditional) return report_no_fit(*task.candidate, found, inference);
    decide(*task.candidate, context_, inference,
           {"Laplace fit", fmt::format("log evidence {:.2f}", task.laplace.log_evidence),
            fmt::format("{} after {} linearisations",
                        found.converged ? "converged" : "not converged", found.linearisations)});
  }

  const std::string& method_;
  const Context& context_;
  std::vector<Task> tasks_;
};

}  // namespace

FieldRule field_rule(const std::string& method, bool loo, const ConfigNode& run) {
  constexpr size_t kLeastForAuto = 201, kLeastByName = 1001;
  if (loo) return {kMaxFormedField + 1};
  if (method == "auto") return {kLeastForAuto};
  if (method == "map" || method == "laplace") return {kLeastByName};
  if (is_chain(method)) return {kLeastByName, true, false};
  if (!is_ensemble(method)) return {kMaxFormedField + 1};
  const size_t members = run.section(method).count_or("members", kLeastByName, 1, 1'000'000);
  return {std::clamp(members, kLeastForAuto, kLeastByName), false, false};
}

bool has_field(const Candidate& candidate) { return candidate.model()->field != nullptr; }

Decision field_decision(const Candidate& candidate) {
  const FieldModel& model = field_of(candidate);
  const char* prior = !model.has_kernel()          ? "with a sparse precision"
                      : model.layout->grid.empty() ? "at scattered points"
                                                   : "on a regular grid";
  return {
      "reduction", "field",
      fmt::format("'{}' is a Gaussian field of {} elements {}, seen {}", model.parameter.name,
                  model.size(), prior, model.likelihood.is_linear() ? "linearly" : "nonlinearly")};
}

std::vector<Inference> solve_fields(const std::vector<CandidatePtr>& candidates,
                                    const std::string& method, const Context& context,
                                    const ThetaSolver& solver) {
  std::vector<Inference> inferences(candidates.size());
  NonlinearSolver nonlinear(method, context);
  Postponed postponed;
  for (size_t k = 0; k < candidates.size(); ++k) {
    Context own = context;
    own.random = context.random.child("field").child(candidates[k]->name);
    if (method == "auto")
      decide(*candidates[k], context, inferences[k], field_decision(*candidates[k]));
    try {
      context.budget.require(0);
      refuse_unsuited(field_of(*candidates[k]), method);
      if (is_ensemble(method)) {
        run_field_ensemble(field_of(*candidates[k]), method == "eki",
                           context.budget.remaining() / (candidates.size() - k), own,
                           inferences[k]);
      } else if (method == "map" || method == "mle") {
        optimise(candidates[k], own, solver, inferences[k]);
      } else if (field_of(*candidates[k]).likelihood.is_linear()) {
        if (candidates[k]->target()->dimension() == 0) {
          solve_exactly(*candidates[k], own, inferences[k], postponed);
        } else {
          solve_linear(candidates[k], method, own, solver, inferences[k]);
        }
      } else {
        nonlinear.add(candidates[k], inferences[k]);
      }
    } catch (const Stopped& stop) {
      inferences[k].warnings.push_back(stopped_flag(stop));
    }
  }
  nonlinear.run();
  for (const auto& work : postponed) work();
  for (Inference& inference : inferences) {
    if (inference.route.empty()) inference.route = method;
  }
  return inferences;
}

}  // namespace retrodict::impl
