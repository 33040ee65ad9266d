#include "importance/mixture_weights.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {

MixtureWeightObjective::MixtureWeightObjective(Matrix log_densities, const WeightedSample& pilot)
    : ratios_(std::move(log_densities)), weights_(pilot.weights()) {
  constexpr double kWidestLogRatio = 50;  // keeps squares and their inverses finite
  assert(ratios_.cols() == pilot.size());
  const Vector log_posterior = pilot.log_posterior() - Vector(pilot.size(), pilot.log_evidence());
  for (size_t j = 0; j < ratios_.rows(); ++j) {
    for (size_t p = 0; p < ratios_.cols(); ++p) {
      const double gap = ratios_(j, p) - log_posterior[p];
      ratios_(j, p) = gap > -kWidestLogRatio ? std::min(gap, kWidestLogRatio) : -kWidestLogRatio;
    }
  }
  vector_kernels().exp(ratios_.data(), ratios_.values().size());
}

double MixtureWeightObjective::inefficiency(const Vector& shares, Vector* slopes) const {
  Vector inverse = (Matrix(1, shares.size(), shares) * ratios_).values();
  for (double& value : inverse) value = 1 / value;
  const double total = dot(weights_, inverse);
  if (slopes != nullptr) {
    for (size_t p = 0; p < inverse.size(); ++p) inverse[p] *= inverse[p] * weights_[p];
    *slopes = ratios_ * inverse;
  }
  return total;
}

double inefficiency_for(const WeightedSample& pilot, Vector log_density) {
  return MixtureWeightObjective(Matrix(1, pilot.size(), std::move(log_density)), pilot)
      .inefficiency({1});
}

Vector best_shares(const std::vector<MixtureWeightObjective>& objectives, const Vector& needs,
                   const Vector& least) {
  constexpr int kIterations = 24;
  constexpr double kSharpness = 8;  // of the soft maximum over the costs
  constexpr double kDamping = 0.3;  // where several posteriors pull against each other
  constexpr double kLeastPull = 0.1, kMostPull = 3;  // bound one multiplicative step
  const size_t count = least.size();
  const double spare = 1 - sum(least);
  Vector extra(count, spare / count);
  for (int iteration = 0; count > 1 && iteration < kIterations; ++iteration) {
    Vector log_costs;
    std::vector<Vector> slopes(objectives.size());
    for (size_t k = 0; k < objectives.size(); ++k) {
      const double cost = objectives[k].inefficiency(least + extra, &slopes[k]);
      slopes[k] = (1 / cost) * std::move(slopes[k]);
      log_costs.push_back(kSharpness * std::log(needs[k] * cost));
    }
    // At the best shares the slopes are all equal, so each share grows with its own.
    const Vector pull = Matrix::from_columns(slopes) * normalised_weights(log_costs);
    const double power = objectives.size() > 1 ? kDamping : 1;
    for (size_t j = 0; j < count; ++j)
      extra[j] *= std::pow(std::clamp(pull[j], kLeastPull, kMostPull), power);
    const double total = sum(extra);
    extra = (spare / total) * std::move(extra);
  }
  return least + extra;
}

}  // namespace retrodict::impl
