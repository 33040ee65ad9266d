#include "importance/shared_points.h"

#include <algorithm>

#include "core/linalg.h"

namespace retrodict::impl {

SharedPoints::SharedPoints(const Target& target, Matrix points) {
  Mapped mapped = target.to_parameters(points);
  parameters = std::move(mapped.points);
  coordinates_[target.traits().parameterisation_id] = {std::move(points),
                                                       std::move(mapped.log_jacobian)};
}

const Mapped& SharedPoints::in(const Target& target) {
  const auto [known, is_new] = coordinates_.try_emplace(target.traits().parameterisation_id);
  if (is_new) known->second = target.from_parameters(parameters);
  return known->second;
}

Vector SharedPoints::of_parameters(const Target& target, Vector log_density) {
  return log_ratios(std::move(log_density), in(target).log_jacobian);
}

Vector SharedPoints::log_density(const Target& target, const Density& density) {
  return of_parameters(target, density.log_density(in(target).points));
}

Vector SharedPoints::log_prior(const Target& target) {
  return of_parameters(target, target.log_prior(in(target).points));
}

Matrix SharedPoints::log_priors(const std::vector<TargetPtr>& targets) {
  Matrix rows(targets.size(), parameters.cols());
  for (size_t k = 0; k < targets.size(); ++k)
    std::ranges::copy(log_prior(*targets[k]), rows.row(k).begin());
  return rows;
}

WeightedSample SharedPoints::without_prior(Vector log_likelihood, Vector log_proposal) const {
  Vector log_weights = log_ratios(log_likelihood, log_proposal);
  return {parameters, std::move(log_likelihood), std::move(log_proposal), std::move(log_weights)};
}

WeightedSample SharedPoints::with_prior(const WeightedSample& shared, const Target& target) {
  const Mapped& mapped = in(target);
  return {mapped.points, shared.log_likelihood, shared.log_proposal + mapped.log_jacobian,
          shared.log_weights + log_prior(target)};
}

}  // namespace retrodict::impl
