#include "reductions/emulator/solution.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/borders.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kMostQuantityShortfall = 4;  // more runs are tried for only so long
constexpr double kRoughTolerance = 0.05, kRoughEss = 500;
/// Of the variances that --tolerance and --ess allow, for the solution on the emulator.
constexpr double kLeastSolverShare = 0.15, kMostSolverShare = 0.8;

/// The routes' own budget, which ends with the run's.
std::shared_ptr<Budget> budget_for(const Emulator& emulator, size_t candidates, Effort effort,
                                   const Budget& outer) {
  // A draw also pays for the densities of its proposals.
  constexpr double kNanoseconds = 5e8, kProposalNanoseconds = 1e4, kLeast = 2e4, kFinalFactor = 20;
  const double count =
      std::max(kNanoseconds / (emulator.traits().nanoseconds + kProposalNanoseconds), kLeast) *
      std::sqrt(candidates) * (effort == Effort::final ? kFinalFactor : 1);
  return std::make_shared<Budget>(
      Budget::Limits{.evaluations = static_cast<size_t>(count),
                     .interrupted = [&outer] { return outer.has_ended(); }});
}

Matrix some_draws(const Sample& sample, size_t count, Random random) {
  if (sample.parameters.cols() == 0) return {};
  return sample.parameters.columns(resample(weights_of(sample), count, random));
}

}  // namespace

Solution::Solution(const Inputs& inputs, std::shared_ptr<Emulator> fitted, const Solution* earlier,
                   Effort effort, const Context& context)
    : emulator(std::move(fitted)),
      findings(inputs.candidates.size()),
      is_final(effort == Effort::final),
      policy_(&inputs.policy) {
  constexpr size_t kEarlierStarts = 3, kBorderDraws = 500;
  const size_t count = inputs.candidates.size();
  const std::shared_ptr<Budget> budget = budget_for(*emulator, count, effort, context.budget);
  std::vector<CandidatePtr> stand_ins;
  std::vector<Subproblem> problems;
  double least_error = kRoughTolerance, most_error = 0;
  for (size_t k = 0; k < count; ++k) {
    context.budget.require(0);
    const Candidate& stand_in =
        *stand_ins.emplace_back(inputs.candidates[k]->with_stand_in(emulator, budget));
    Matrix starts = inputs.modes;
    if (earlier != nullptr) {
      const Matrix draws =
          some_draws(earlier->findings.inferences[k].sample, kEarlierStarts, context.random);
      if (!draws.empty()) starts.append_columns(draws);
      least_error = std::min(least_error, earlier->verified[k].error);
      most_error = std::max(most_error, earlier->verified[k].error);
    }
    problems.push_back(
        {stand_in.name, stand_in.target(), possible_points(*stand_in.target(), starts)});
  }
  // Twice the emulator's last variance is set aside, since it is judged again.
  const double tolerance = context.tolerance.value_or(kDefaultTolerance);
  const auto share_left = [&](double variance) {
    return std::clamp(1 - 2 * most_error * most_error / variance, kLeastSolverShare,
                      kMostSolverShare);
  };
  findings = inputs.solver(problems,
                           {.budget = *budget,
                            .random = context.random,
                            .tolerance = is_final ? std::sqrt(share_left(tolerance * tolerance)) *
                                                        std::max(tolerance, least_error)
                                                  : kRoughTolerance,
                            .ess = is_final ? context.ess / share_left(1 / context.ess) : kRoughEss,
                            .thrifty = !is_final,
                            .ranking = true,
                            .threads = context.threads},
                           effort);
  context.budget.require(0);

  Matrix failed;
  for (size_t k = 0; k < count; ++k) {
    for (const Matrix& points :
         {stand_ins[k]->failed_points({}), inputs.candidates[k]->failed_points({})}) {
      if (!points.empty()) failed.append_columns(points);
    }
  }
  verified.resize(count);
  for (size_t k = 0; k < count; ++k) {
    context.budget.require(0);
    const Sample& sample = findings.inferences[k].sample;
    if (sample.parameters.cols() > 0) {
      verified[k] = inputs.verifier.judge(k, *emulator, sample, context.random.child(k));
      const Target& target = *problems[k].target;
      borders_on_failures =
          borders_on_failures ||
          (emulator->can_fail() && !failed.empty() &&
           borders_on(
               target.from_parameters(some_draws(sample, kBorderDraws, context.random)).points,
               target.from_parameters(failed).points, context.budget));
    }
    const double for_quantities =
        inputs.heeds_quantities
            ? std::pow(verified[k].quantity_error / policy_->most_quantity_error, 2)
            : 0;
    shortfalls_.push_back(
        std::max(shortfall_of(k, context), std::min(for_quantities, kMostQuantityShortfall)));
  }
}

bool Solution::is_verified(size_t k) const {
  return emulator->blindness() <= policy_->most_blindness &&
         verified[k].effective >= policy_->least_verifying &&
         verified[k].spread <= policy_->most_spread && findings.inferences[k].log_evidence;
}

double Solution::shortfall_of(size_t k, const Context& context) const {
  const Inference& inference = findings.inferences[k];
  // A bound, which no run could change, has shown the data to be impossible.
  if (inference.route == "exact") return 0;
  // What the routes fail to reach on the emulator, no more runs would mend.
  const auto allowed = [&](double variance, double own) {
    return variance - (is_final && own < kMostSolverShare * variance * 1.1
                           ? own
                           : kLeastSolverShare * variance);
  };
  const double for_evidence =
      allowed(std::pow(context.tolerance.value_or(kDefaultTolerance), 2),
              std::pow(inference.log_evidence.value_or(Estimate{}).error, 2));
  const double for_draws = allowed(1 / context.ess, 1 / worth_of(inference));
  const Verified& check = verified[k];
  return std::max({check.error * check.error / std::min(for_evidence, for_draws),
                   policy_->least_verifying / check.effective,
                   std::pow(check.spread / policy_->most_spread, 2),
                   check.untested_variance / policy_->most_untested_variance,
                   emulator->blindness() / policy_->most_blindness});
}

double Solution::worst_shortfall() const { return largest(shortfalls_); }

bool Solution::is_flagged() const {
  return std::ranges::any_of(findings.inferences, &Inference::flagged);
}

Findings Solution::corrected() const {
  Findings result = findings;
  Vector solver_shares(verified.size());
  for (size_t k = 0; k < verified.size(); ++k) {
    Inference& inference = result.inferences[k];
    if (inference.route == "exact") continue;
    inference.route = "emulator + " + inference.route;
    // The routes' budget was not the user's.
    const auto fell_short = [](const Diagnostic& one) {
      return one.code == "budget-spent" || one.code == "out-of-reach";
    };
    if (std::erase_if(inference.warnings, fell_short) > 0 && is_final)
      inference.warnings.push_back(flag("out-of-reach", {}, "emulator"));
    const Verified& check = verified[k];
    if (!is_verified(k)) {
      if (inference.log_evidence)
        inference.approximate_log_evidence = inference.log_evidence->value;
      inference.log_evidence.reset();
      inference.approximate_sample = true;
      continue;
    }
    if (check.quantity_error > policy_->most_quantity_error)
      inference.warnings.push_back(
          flag("quantity-not-emulated",
               {{"name", check.worst_quantity}, {"error", check.quantity_error}}));
    Estimate& evidence = *inference.log_evidence;
    const double error = std::hypot(evidence.error, check.error);
    solver_shares[k] = evidence.error / error;
    evidence = {evidence.value + check.correction, error};
    // A mean is known, in sds, as well as the mean of the errors in the log-likelihood is.
    inference.ess = 1 / (1 / worth_of(inference) + check.error * check.error);
    append(inference.diagnostics, {{"verifying_runs", check.effective},
                                   {"emulator_spread", check.spread},
                                   {"emulator_correction", check.correction},
                                   {"emulator_error", check.error}});
  }
  // The verification's errors are taken as independent, which overstates that of a Bayes factor.
  for (size_t k = 0; k < verified.size(); ++k) {
    for (size_t j = 0; j < verified.size(); ++j)
      result.correlation(k, j) *= k == j ? 1 : solver_shares[k] * solver_shares[j];
  }
  return result;
}

}  // namespace retrodict::impl
