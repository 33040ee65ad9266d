#include "selection/ranking.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {

namespace {

/// Whether the standard error of an inference's evidence can be believed.
bool is_believable(const Inference& inference) {
  // The relative error that weights give for their own mean cannot exceed 1, so a large one, or one
  // from a handful of draws, says nothing of how far out the mean is.
  constexpr double kMostUnfinishedError = 0.15, kLeastUnfinishedEss = 100;
  // These say that the targets were missed, or concern something other than the estimate.
  constexpr std::string_view kHarmless[] = {
      "budget-spent", "interrupted",           "out-of-reach",     "poor-fit",
      "missed-mode",  "quantity-not-emulated", "field-determinant"};
  if (!inference.flagged()) return true;
  const bool harmless = std::ranges::all_of(inference.warnings, [&](const Diagnostic& one) {
    return !one.flags || std::ranges::count(kHarmless, one.code) > 0 ||
           ((one.code == "audit-inconclusive" || one.code == "penalty-constant") &&
            one.cause == "error");
  });
  const Sample& sample = inference.sample;
  const double ess = inference.audit ? inference.audit->ess
                     : sample.kind == Sample::Kind::quadrature || sample.weights.empty()
                         ? inference.ess.value_or(kInfinity)
                         : inference.ess.value_or(effective_size(sample.weights));
  return harmless && inference.log_evidence->error < kMostUnfinishedError &&
         ess >= kLeastUnfinishedEss;
}

}  // namespace

void withhold_doubtful_evidence(Inference& inference) {
  if (!inference.log_evidence || is_believable(inference)) return;
  inference.approximate_log_evidence = inference.log_evidence->value;
  inference.log_evidence.reset();
}

void rank_candidates(const Findings& findings, const Vector& bounds, Result& result) {
  constexpr double kTieErrors = 2;
  constexpr double kLogRuledOut = -14;  // odds under a millionth
  std::vector<CandidateResult>& candidates = result.candidates;
  const size_t count = candidates.size();
  Vector log_odds(count, -kInfinity), rough_odds(count, -kInfinity);
  for (size_t k = 0; k < count; ++k) {
    const Inference& inference = findings.inferences[k];
    const double log_belief = std::log(candidates[k].prior_belief);
    candidates[k].log_evidence = inference.log_evidence.value_or(Estimate{});
    if (inference.log_evidence) {
      rough_odds[k] = log_odds[k] =
          std::fmax(log_belief + inference.log_evidence->value, -kInfinity);
    } else {
      candidates[k].approximate_log_evidence = inference.approximate_log_evidence;
      rough_odds[k] = std::fmax(log_belief + inference.approximate_log_evidence, -kInfinity);
    }
  }
  const size_t best = std::ranges::max_element(log_odds) - log_odds.begin();
  if (largest(rough_odds) > -kInfinity)
    result.favoured = std::ranges::max_element(rough_odds) - rough_odds.begin();
  if (count == 1 && !(candidates[0].posterior.empty() && candidates[0].vectors.empty())) {
    result.favoured = result.selected = 0;
    candidates[0].posterior_belief = {1, 0};
    candidates[0].log_bayes_factor = {0, 0};
    candidates[0].prior_odds_to_win = 1;
    return;
  }
  if (log_odds[best] == -kInfinity) return;
  for (size_t k = 0; k < count; ++k) {
    const bool ruled_out =
        std::log(candidates[k].prior_belief) + bounds[k] < log_odds[best] + kLogRuledOut;
    if (std::isnan(candidates[k].log_evidence.value) && !ruled_out) return;
  }
  result.favoured = result.selected = best;
  const Vector beliefs = normalised_weights(log_odds);
  for (size_t k = 0; k < count; ++k) {
    CandidateResult& candidate = candidates[k];
    if (std::isnan(candidate.log_evidence.value)) {
      candidate.posterior_belief = {0, 0};
      continue;
    }
    // d log belief k = d log Zₖ − Σⱼ belief j × d log Zⱼ
    Vector slopes = -1.0 * beliefs;
    slopes[k] += 1;
    candidate.posterior_belief = {beliefs[k], beliefs[k] * findings.error_of(slopes)};
    Vector against_best(count);
    against_best[k] += 1;
    against_best[best] -= 1;
    const double error = findings.error_of(against_best);
    candidate.log_bayes_factor = {
        candidate.log_evidence.value - candidates[best].log_evidence.value, error};
    candidate.prior_odds_to_win = std::exp(-candidate.log_bayes_factor.value);
    if (k != best && log_odds[best] - log_odds[k] <= kTieErrors * error + 1e-9)
      result.tied_with.push_back(k);
  }
}

}  // namespace retrodict::impl
