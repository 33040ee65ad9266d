#include "auto/batch.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {

SharedPoints::SharedPoints(const Target& chart, Matrix points) {
  Mapped mapped = chart.to_parameters(points);
  parameters = std::move(mapped.points);
  charts_[chart.traits().parameterisation_id] = {std::move(points), std::move(mapped.log_jacobian)};
}

const Mapped& SharedPoints::in(const Target& chart) {
  const auto [known, is_new] = charts_.try_emplace(chart.traits().parameterisation_id);
  if (is_new) known->second = chart.from_parameters(parameters);
  return known->second;
}

Vector SharedPoints::of_parameters(const Target& chart, Vector log_density) {
  const Vector& log_jacobian = in(chart).log_jacobian;
  for (size_t p = 0; p < log_density.size(); ++p) {
    const double value = log_density[p] - log_jacobian[p];
    log_density[p] = std::isfinite(value) ? value : -kInfinity;
  }
  return log_density;
}

Vector SharedPoints::log_prior(const Target& target) {
  return of_parameters(target, target.log_prior(in(target).points));
}

Vector SharedPoints::log_density(const Target& chart, const Density& density) {
  return of_parameters(chart, density.log_density(in(chart).points));
}

void Batch::append_batch(const Batch& more) {
  parameters.append_columns(more.parameters);
  append(log_likelihood, more.log_likelihood);
  append(log_proposal, more.log_proposal);
  log_weights.append_columns(more.log_weights);
}

void weigh(Batch& batch, SharedPoints& points, const std::vector<TargetPtr>& candidates) {
  batch.log_weights = Matrix(candidates.size(), batch.log_proposal.size());
  for (size_t k = 0; k < candidates.size(); ++k) {
    const Vector log_prior = points.log_prior(*candidates[k]);
    for (size_t p = 0; p < log_prior.size(); ++p) {
      const double value = batch.log_likelihood[p] + log_prior[p] - batch.log_proposal[p];
      batch.log_weights(k, p) = std::isfinite(value) ? value : -kInfinity;
    }
  }
}

Batch draw_batch(const std::vector<Proposal>& sources, const Vector& shares,
                 const std::vector<TargetPtr>& candidates, size_t count, Random random) {
  Batch all;
  const Indices counts = allot(shares, count, random);
  for (size_t s = 0; s < sources.size(); ++s) {
    if (counts[s] == 0) continue;
    const Target& chart = *sources[s].chart;
    SharedPoints points(chart, sources[s].density->draw(counts[s], random));
    Batch part{.log_likelihood = chart.evaluate(points.in(chart).points).log_likelihood};
    Matrix each(sources.size(), counts[s]);
    for (size_t j = 0; j < sources.size(); ++j) {
      std::ranges::copy(points.log_density(*sources[j].chart, *sources[j].density),
                        each.row(j).begin());
    }
    part.log_proposal = sources.size() == 1 ? std::move(each.values()) : log_blend(each, shares);
    weigh(part, points, candidates);
    part.parameters = std::move(points.parameters);
    if (counts[s] == count) return part;
    all.append_batch(part);
    all.strata.push_back(counts[s]);
  }
  return all;
}

}  // namespace retrodict::impl
