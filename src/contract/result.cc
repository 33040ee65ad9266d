#include "contract/result.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace retrodict::impl {

Indices free_parameters(const CandidateResult& candidate) {
  Indices free(candidate.parameters.size());
  std::iota(free.begin(), free.end(), 0);
  std::erase_if(free,
                [&](size_t i) { return std::ranges::binary_search(candidate.determined, i); });
  return free;
}

Matrix free_rows(const CandidateResult& candidate, const Matrix& values) {
  const Indices free = free_parameters(candidate);
  Matrix rows(free.size(), values.cols());
  for (size_t i = 0; i < free.size(); ++i)
    std::ranges::copy(values.row(free[i]), rows.row(i).begin());
  return rows;
}

Indices listed_rows(std::span<const Quantity> quantities,
                    const std::vector<VectorSummary>& vectors) {
  Indices rows;
  for (size_t row = 0; row < quantities.size(); ++row) {
    const std::string_view name = quantities[row].name, stem = name.substr(0, name.find('['));
    const auto holds = [&](const VectorSummary& one) { return one.is_long() && one.name == stem; };
    if (std::ranges::none_of(vectors, holds)) rows.push_back(row);
  }
  return rows;
}

Indices drawn_rows(const CandidateResult& candidate) {
  const size_t drawn = std::min(candidate.draws.values.rows(), candidate.posterior.size());
  return listed_rows(std::span(candidate.posterior).first(drawn), candidate.vectors);
}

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
