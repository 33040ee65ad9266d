#include "selection/long_vectors.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/parallel.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

/// Evenly spaced columns of some consecutive rows, each as a row.
Matrix thinned_rows(const Matrix& values, size_t first, size_t count) {
  Matrix draws(std::min(thinned_draws(count), values.cols()), count);
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < draws.rows(); ++k)
      draws(k, i) = values(first + i, k * values.cols() / draws.rows());
  }
  return draws;
}

VectorSummary from_elements(const NamedValue& value, std::span<const Quantity> elements) {
  const auto& [name, form] = value;
  VectorSummary vector{.name = name, .shape = form.shape};
  for (const Quantity& element : elements) {
    vector.mean.push_back(element.mean);
    vector.sd.push_back(element.sd);
    vector.mcse.push_back(element.mcse);
    vector.q05.push_back(element.q05);
    vector.q50.push_back(element.q50);
    vector.q95.push_back(element.q95);
    if (form.labels || form.column_labels) {
      vector.labels.push_back(
          element.name.substr(name.size() + 1, element.name.size() - name.size() - 2));
    }
  }
  return vector;
}

struct Share {
  const VectorSummary* vector;
  double weight;
};

/// P(element ≤ x), where each candidate's posterior is the two-piece normal through its quantiles.
double mixture_probability(const std::vector<Share>& shares, size_t i, double x) {
  double total = 0;
  for (const auto& [vector, weight] : shares) {
    const double gap = x - vector->q50[i];
    const double reach =
        gap < 0 ? vector->q50[i] - vector->q05[i] : vector->q95[i] - vector->q50[i];
    const double score = gap == 0 ? 0 : kScoreOf95 * gap / reach;
    total += weight * 0.5 * std::erfc(-score / std::numbers::sqrt2);
  }
  return total;
}

/// By the Illinois method, between the candidates' own quantiles.
double mixture_quantile(const std::vector<Share>& shares, size_t i, Vector VectorSummary::* own,
                        double level) {
  constexpr double kLevelTolerance = 1e-4;
  constexpr int kMostSteps = 30;
  double a = kInfinity, b = -kInfinity;
  for (const Share& share : shares) {
    a = std::min(a, (share.vector->*own)[i]);
    b = std::max(b, (share.vector->*own)[i]);
  }
  if (a == b) return a;
  double at_a = mixture_probability(shares, i, a) - level;
  double at_b = mixture_probability(shares, i, b) - level;
  if (at_a >= 0) return a;
  for (int step = 0; step < kMostSteps && std::abs(at_b) > kLevelTolerance; ++step) {
    const double x = b - at_b * (b - a) / (at_b - at_a);
    const double at_x = mixture_probability(shares, i, x) - level;
    if (at_x * at_b < 0) {
      a = b;
      at_a = at_b;
    } else {
      at_a /= 2;
    }
    b = x;
    at_b = at_x;
  }
  return b;
}

VectorSummary average_of(const std::vector<Share>& shares) {
  const VectorSummary& leader = *std::ranges::max_element(shares, {}, &Share::weight)->vector;
  VectorSummary average{leader.name, leader.shape, leader.labels, leader.mean, leader.sd,
                        leader.mcse, leader.q05,   leader.q50,    leader.q95};
  average.layout = leader.layout;
  average.sensors = leader.sensors;
  if (shares.size() == 1) return average;
  parallel_for(leader.mean.size(), 400.0 * shares.size(), [&](size_t i) {
    double mean = 0, variance = 0, mcse = 0;
    for (const auto& [vector, weight] : shares) mean += weight * vector->mean[i];
    for (const auto& [vector, weight] : shares) {
      variance += weight * (std::pow(vector->sd[i], 2) + std::pow(vector->mean[i] - mean, 2));
      mcse += weight * vector->mcse[i];
    }
    average.mean[i] = mean;
    average.sd[i] = std::sqrt(variance);
    average.mcse[i] = mcse;
    const bool known = std::isfinite(variance);
    average.q05[i] = known ? mixture_quantile(shares, i, &VectorSummary::q05, 0.05) : kNaN;
    average.q50[i] = known ? mixture_quantile(shares, i, &VectorSummary::q50, 0.5) : kNaN;
    average.q95[i] = known ? mixture_quantile(shares, i, &VectorSummary::q95, 0.95) : kNaN;
  });
  return average;
}

/// The candidates that have this vector and a belief worth counting.
std::vector<Share> shares_in(const VectorSummary& wanted,
                             const std::vector<CandidateResult>& candidates,
                             const Vector& log_beliefs) {
  constexpr double kNegligible = 1e-6;
  std::vector<Share> shares;
  Vector logs;
  for (size_t k = 0; k < candidates.size(); ++k) {
    const auto found = std::ranges::find(candidates[k].vectors, wanted.name, &VectorSummary::name);
    if (found == candidates[k].vectors.end() || found->shape != wanted.shape ||
        !(log_beliefs[k] > -kInfinity))
      continue;
    shares.push_back({&*found, 0});
    logs.push_back(log_beliefs[k]);
  }
  const Vector weights = normalised_weights(logs);
  for (size_t k = 0; k < shares.size(); ++k) shares[k].weight = weights[k];
  std::erase_if(shares, [](const Share& share) { return share.weight < kNegligible; });
  double total = 0;
  for (const Share& share : shares) total += share.weight;
  for (Share& share : shares) share.weight /= total;
  return shares;
}

}  // namespace

std::vector<VectorSummary> gather_long_vectors(const Model& model, const Summarised& summarised,
                                               const Matrix& draws) {
  std::vector<NamedValue> values;
  for (const Parameter& parameter : model.parameters)
    values.emplace_back(parameter.name, parameter.whole);
  append(values, model.fixed);
  append(values, model.derived);
  const std::vector<Quantity>& quantities = summarised.quantities;
  std::vector<VectorSummary> vectors;
  for (const NamedValue& value : values) {
    const size_t size = value.second.size();
    if (size <= kMostListedElements) continue;
    const std::string opening = value.first + '[';
    const auto found = std::ranges::find_if(
        quantities, [&](const Quantity& one) { return one.name.starts_with(opening); });
    if (found == quantities.end()) continue;
    VectorSummary& vector = vectors.emplace_back(from_elements(value, {found, size}));
    const size_t first = found - quantities.begin();
    vector.draws = first < draws.rows()
                       ? thinned_rows(draws, first, size)
                       : thinned_rows(summarised.resampled, first - summarised.values.rows(), size);
  }
  return vectors;
}

std::vector<VectorSummary> average_vectors(const std::vector<CandidateResult>& candidates,
                                           const Vector& log_beliefs) {
  Indices order;
  for (size_t k = 0; k < candidates.size(); ++k) {
    if (log_beliefs[k] > -kInfinity) order.push_back(k);
  }
  std::ranges::stable_sort(order, std::greater(), [&](size_t k) { return log_beliefs[k]; });
  std::vector<VectorSummary> averages;
  for (const size_t k : order) {
    for (const VectorSummary& vector : candidates[k].vectors) {
      if (std::ranges::count(averages, vector.name, &VectorSummary::name) == 0)
        averages.push_back(average_of(shares_in(vector, candidates, log_beliefs)));
    }
  }
  return averages;
}

}  // namespace retrodict::impl
