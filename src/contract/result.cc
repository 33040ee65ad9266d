#include "contract/result.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace retrodict::impl {

Indices by_belief(const Result& result) {
  const bool ranked = result.selected.has_value();
  // Log odds against the selected candidate still order beliefs that have underflowed to 0.
  const auto log_odds = [&](size_t index) {
    const CandidateResult& candidate = result.candidates[index];
    const double rough =
        std::fmax(candidate.log_evidence.value, candidate.approximate_log_evidence);
    const double value =
        (ranked ? candidate.log_bayes_factor.value : rough) + std::log(candidate.prior_belief);
    return std::isnan(value) ? -kInfinity : value;
  };
  Indices order(result.candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) { return std::pair(-log_odds(index), index); });
  return order;
}

}  // namespace retrodict::impl
