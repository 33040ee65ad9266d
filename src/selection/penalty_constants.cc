#include "selection/penalty_constants.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "auto/penalised_priors.h"
#include "diagnostics/weights.h"
#include "selection/ranking.h"

namespace retrodict::impl {
namespace {

/// A formula costs about what its prior does, so the two have half of the variance each. Beside an
/// ODE or a simulator the prior is all but free, and gets a tenth.
constexpr double kFormulaShare = 1 / std::numbers::sqrt2, kForwardShare = 0.95;
constexpr double kLoosestConstant = 0.1;
constexpr size_t kKeptPriorDraws = 1000;

/// What the method's errors have left. Where they miss the target anyway, it is in proportion.
double constants_tolerance(double wanted, double share, const Findings& findings,
                           const Indices& chosen) {
  double worst = 0;
  for (const size_t k : chosen) {
    const std::optional<Estimate>& evidence = findings.inferences[k].log_evidence;
    worst = std::fmax(worst, evidence ? evidence->error : kLoosestConstant);
  }
  const double total = std::max(wanted, worst / share);
  return std::min(std::sqrt(total * total - worst * worst), kLoosestConstant);
}

void add_doubts(const Inference& prior, Inference& inference) {
  const auto doubt = std::ranges::find_if(prior.warnings, &Diagnostic::flags);
  if (doubt == prior.warnings.end() && prior.log_evidence) return;
  const std::string reason = doubt == prior.warnings.end() ? "out-of-reach" : doubt->code;
  if (reason == "interrupted" && !inference.flagged()) inference.warnings.push_back(*doubt);
  inference.warnings.push_back(
      prior.log_evidence ? flag("penalty-constant",
                                {{"reason", reason}, {"error", prior.log_evidence->error}}, "error")
                         : flag("penalty-constant", {{"reason", reason}}));
}

void divide_by_constant(Inference prior, Inference& inference) {
  withhold_doubtful_evidence(prior);
  if (!std::isfinite(best_log_evidence(prior))) prior.log_evidence.reset();
  add_doubts(prior, inference);
  // A rough constant can be out by hundreds, and would pass for a high evidence.
  const Estimate constant = prior.log_evidence.value_or(Estimate{kNaN});
  if (inference.log_evidence && prior.log_evidence) {
    inference.log_evidence = {inference.log_evidence->value - constant.value,
                              std::hypot(inference.log_evidence->error, constant.error)};
  } else {
    inference.approximate_log_evidence = best_log_evidence(inference) - constant.value;
    inference.log_evidence.reset();
  }
  inference.decisions.push_back(
      {"penalty's constant", prior.route, fmt::format("its logarithm is {:.6g}", constant.value)});
  if (!prior.log_evidence) return;
  inference.log_penalty_constant = constant.value;
  append(inference.diagnostics,
         {{"log_penalty_constant", constant.value}, {"log_penalty_constant_se", constant.error}});
}

Matrix covariance_of_errors(const Findings& findings) {
  Vector errors;
  for (const Inference& inference : findings.inferences)
    errors.push_back(inference.log_evidence ? inference.log_evidence->error : 0);
  Matrix covariance = findings.correlation;
  for (size_t i = 0; i < errors.size(); ++i) {
    for (size_t j = 0; j < errors.size(); ++j) covariance(i, j) *= errors[i] * errors[j];
  }
  return covariance;
}

/// The constants come from draws of their own, so the two covariances add.
Matrix combined_correlation(const Findings& findings, const Findings& priors,
                            const Indices& chosen) {
  Matrix covariance = covariance_of_errors(findings);
  const Matrix more = covariance_of_errors(priors);
  for (size_t i = 0; i < chosen.size(); ++i) {
    for (size_t j = 0; j < chosen.size(); ++j) covariance(chosen[i], chosen[j]) += more(i, j);
  }
  Matrix correlation = Matrix::identity(covariance.rows());
  for (size_t i = 0; i < covariance.rows(); ++i) {
    for (size_t j = 0; j < covariance.rows(); ++j) {
      const double scale = std::sqrt(covariance(i, i)) * std::sqrt(covariance(j, j));
      if (i != j && scale > 0 && scale < kInfinity) correlation(i, j) = covariance(i, j) / scale;
    }
  }
  return correlation;
}

}  // namespace

double method_share_of_tolerance(const std::vector<CandidatePtr>& candidates) {
  double share = 0;
  for (const CandidatePtr& candidate : candidates) {
    if (has_penalty_constant(*candidate))
      share = std::max(share, candidate->target()->forward() ? kForwardShare : kFormulaShare);
  }
  return share > 0 ? share : 1;
}

void normalise_penalties(const std::vector<CandidatePtr>& candidates, const Context& context,
                         Findings& findings) {
  Indices chosen;
  for (size_t k = 0; k < candidates.size(); ++k) {
    if (has_penalty_constant(*candidates[k]) &&
        std::isfinite(best_log_evidence(findings.inferences[k])))
      chosen.push_back(k);
  }
  if (chosen.empty()) return;
  Context own = context;
  own.tolerance = constants_tolerance(context.tolerance.value_or(kDefaultTolerance),
                                      method_share_of_tolerance(candidates), findings, chosen);
  own.ess = std::min<double>(context.ess, kKeptPriorDraws);
  Findings priors = solve_penalised_priors(pick(candidates, chosen), own);
  findings.correlation = combined_correlation(findings, priors, chosen);
  for (size_t j = 0; j < chosen.size(); ++j) {
    const Candidate& candidate = *candidates[chosen[j]];
    Inference& inference = findings.inferences[chosen[j]];
    Inference& prior = priors.inferences[j];
    if (!prior.flagged() && prior.sample.parameters.cols() > 0) {
      Random random = context.random.child("prior draws").child(candidate.name);
      inference.prior_draws =
          penalised_prior_draws(candidate, prior.sample, kKeptPriorDraws, random);
    }
    divide_by_constant(std::move(prior), inference);
  }
}

}  // namespace retrodict::impl
