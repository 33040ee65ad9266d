#include "auto/offer.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {

Offer::Offer(Matrix log_densities, const Vector& log_posterior, Vector weights)
    : ratios_(std::move(log_densities)), weights_(std::move(weights)) {
  for (size_t j = 0; j < ratios_.rows(); ++j) {
    for (size_t p = 0; p < ratios_.cols(); ++p) {
      const double gap = ratios_(j, p) - log_posterior[p];
      ratios_(j, p) = gap > -50 ? std::min(gap, 50.0) : -50;
    }
  }
  vector_kernels().exp(ratios_.data(), ratios_.values().size());
}

double Offer::cost(const Vector& shares, Vector* slopes) const {
  Vector inverse = (Matrix(1, shares.size(), shares) * ratios_).values();
  for (double& value : inverse) value = 1 / value;
  const double total = dot(weights_, inverse);
  if (slopes != nullptr) {
    for (size_t p = 0; p < inverse.size(); ++p) inverse[p] *= inverse[p] * weights_[p];
    *slopes = ratios_ * inverse;
  }
  return total;
}

Vector best_shares(const std::vector<Offer>& offers, const Vector& needs, const Vector& least) {
  constexpr int kIterations = 24;
  constexpr double kSharpness = 8;  // of the soft maximum over the costs
  const size_t count = least.size();
  const double spare = 1 - sum(least);
  Vector extra(count, spare / count);
  for (int iteration = 0; count > 1 && iteration < kIterations; ++iteration) {
    Vector log_costs;
    std::vector<Vector> slopes(offers.size());
    for (size_t k = 0; k < offers.size(); ++k) {
      const double cost = offers[k].cost(least + extra, &slopes[k]);
      slopes[k] = (1 / cost) * std::move(slopes[k]);
      log_costs.push_back(kSharpness * std::log(needs[k] * cost));
    }
    // At the best shares the slopes are all equal, so each share grows with its own.
    const Vector pull = Matrix::from_columns(slopes) * normalised_weights(log_costs);
    const double power = offers.size() > 1 ? 0.3 : 1;
    for (size_t j = 0; j < count; ++j) extra[j] *= std::pow(std::clamp(pull[j], 0.1, 3.0), power);
    const double total = sum(extra);
    extra = (spare / total) * std::move(extra);
  }
  return least + extra;
}

}  // namespace retrodict::impl
