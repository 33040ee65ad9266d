#include "selection/ranking.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {

void rank_candidates(const Findings& findings, Result& result) {
  constexpr double kTieErrors = 2;
  std::vector<CandidateResult>& candidates = result.candidates;
  const size_t count = candidates.size();
  Vector log_odds(count, -kInfinity);
  for (size_t k = 0; k < count; ++k) {
    const Estimate evidence = findings.inferences[k].log_evidence.value_or(Estimate{});
    candidates[k].log_evidence = evidence;
    if (!std::isnan(evidence.value))
      log_odds[k] = std::log(candidates[k].prior_belief) + evidence.value;
  }
  const size_t best = std::ranges::max_element(log_odds) - log_odds.begin();
  if (count == 1 && !candidates[0].posterior.empty()) {
    result.selected = 0;
    candidates[0].posterior_belief = {1, 0};
    candidates[0].log_bayes_factor = {0, 0};
    candidates[0].prior_odds_to_win = 1;
    return;
  }
  if (log_odds[best] == -kInfinity) return;
  result.selected = best;
  const Vector beliefs = normalised_weights(log_odds);
  for (size_t k = 0; k < count; ++k) {
    CandidateResult& candidate = candidates[k];
    if (std::isnan(candidate.log_evidence.value)) continue;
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
