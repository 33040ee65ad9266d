#include "contract/summaries.h"

#include <algorithm>

namespace retrodict::impl {

void VectorSummary::set_normal_quantiles() {
  q05 = q50 = q95 = mean;
  for (size_t i = 0; i < mean.size(); ++i) {
    q05[i] -= kScoreOf95 * sd[i];
    q95[i] += kScoreOf95 * sd[i];
  }
}

size_t thinned_draws(size_t elements) {
  constexpr size_t kMostValues = 2'000'000, kFewest = 4, kMost = 100;
  return std::clamp(kMostValues / std::max<size_t>(elements, 1), kFewest, kMost);
}

}  // namespace retrodict::impl
