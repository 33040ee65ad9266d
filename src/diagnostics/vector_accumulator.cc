#include "diagnostics/vector_accumulator.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {

VectorAccumulator::VectorAccumulator(size_t elements) : mean_(elements), squares_(elements) {}

// West's weighted form of Welford's update.
void VectorAccumulator::add(std::span<const double> draw, double weight) {
  constexpr size_t kMostKeptValues = 32'000'000;
  if (!(weight > 0)) return;
  if (origin_.empty()) origin_.assign(draw.begin(), draw.end());
  weight_ += weight;
  squared_weight_ += weight * weight;
  const double share = weight / weight_;
  for (size_t i = 0; i < mean_.size(); ++i) {
    const double gap = draw[i] - mean_[i];
    mean_[i] += share * gap;
    squares_[i] += weight * gap * (draw[i] - mean_[i]);
  }
  if (kept_.size() >= thinned_draws(mean_.size()) && kept_.size() * mean_.size() >= kMostKeptValues)
    return;
  std::vector<float>& kept = kept_.emplace_back(mean_.size());
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = static_cast<float>(draw[i] - origin_[i]);
  kept_weights_.push_back(weight);
}

void VectorAccumulator::set_quantiles(VectorSummary& summary) const {
  // With fewer draws, a normal distribution's quantiles are the better estimate.
  constexpr double kLeastEss = 100;
  summary.set_normal_quantiles();
  if (effective_size(kept_weights_) < kLeastEss) return;
  const Vector weights = (1 / sum(kept_weights_)) * kept_weights_;
  parallel_ranges(mean_.size(), 30.0 * kept_.size(), [&](size_t first, size_t last) {
    Vector values(kept_.size());
    for (size_t i = first; i < last; ++i) {
      if (!std::isfinite(mean_[i])) continue;
      for (size_t k = 0; k < values.size(); ++k) values[k] = origin_[i] + kept_[k][i];
      const Vector quantiles = weighted_quantiles(values, weights, {0.05, 0.5, 0.95});
      summary.q05[i] = quantiles[0];
      summary.q50[i] = quantiles[1];
      summary.q95[i] = quantiles[2];
    }
  });
}

void VectorAccumulator::finish(VectorSummary& summary, Random random) const {
  const size_t size = mean_.size();
  summary.mean = summary.sd = summary.mcse = Vector(size, kNaN);
  if (kept_.empty()) return summary.set_normal_quantiles();
  const double ess = weight_ * weight_ / squared_weight_;
  summary.mean = mean_;
  for (size_t i = 0; i < size; ++i) {
    summary.sd[i] = std::sqrt(squares_[i] / weight_ * ess / (ess - 1));
    summary.mcse[i] = summary.sd[i] / std::sqrt(ess);
  }
  set_quantiles(summary);
  const size_t count = std::min(thinned_draws(size), kept_.size());
  const Indices picked = pick(resample((1 / sum(kept_weights_)) * kept_weights_, count, random),
                              random.child("order").permutation(count));
  summary.draws = Matrix(count, size);
  for (size_t k = 0; k < count; ++k) {
    for (size_t i = 0; i < size; ++i) summary.draws(k, i) = origin_[i] + kept_[picked[k]][i];
  }
}

}  // namespace retrodict::impl
