#include "selection/summaries.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/linalg.h"
#include "core/parallel.h"
#include "diagnostics/chains.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostDrawValues = 4'000'000;

void set_quantiles(Quantity& quantity, std::span<const double> values, const Vector& weights) {
  const Vector quantiles = weighted_quantiles(values, weights, {0.05, 0.5, 0.95});
  quantity.q05 = quantiles[0];
  quantity.q50 = quantiles[1];
  quantity.q95 = quantiles[2];
}

/// The error of a weighted mean from the spread among independent groups of equal size.
double error_among_groups(const Vector& weighted_deviations, size_t groups) {
  const size_t length = weighted_deviations.size() / groups;
  double squares = 0;
  for (size_t g = 0; g < groups; ++g) {
    squares += std::pow(sum(std::span(weighted_deviations).subspan(g * length, length)), 2);
  }
  return std::sqrt(squares * groups / (groups - 1.0));
}

Quantity summarise_one(std::string name, std::span<const double> values, const Vector& weights,
                       const Sample& sample) {
  Quantity quantity{std::move(name)};
  if (values.empty()) return quantity;
  if (std::ranges::all_of(values, [&](double value) { return value == values[0]; })) {
    return {quantity.name, values[0], 0, 0, values[0], values[0], values[0]};
  }
  Vector deviations(values.size());
  for (size_t i = 0; i < values.size(); ++i) deviations[i] = weights[i] > 0 ? values[i] : 0;
  quantity.mean = dot(deviations, weights);
  if (std::isnan(quantity.mean)) return quantity;
  Vector weighted(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    weighted[i] = weights[i] * (deviations[i] -= quantity.mean);
  quantity.sd = std::sqrt(dot(weighted, deviations));
  set_quantiles(quantity, values, weights);
  if (sample.kind == Sample::Kind::chains) {
    const ChainDiagnostics chains = diagnose_chains(values, sample.groups);
    quantity.mcse = chains.mcse;
    quantity.rhat = chains.rhat;
    quantity.ess = chains.bulk_ess;
    quantity.tail_ess = chains.tail_ess;
  } else if (sample.kind == Sample::Kind::replicates) {
    quantity.mcse = error_among_groups(weighted, sample.groups);
  } else {
    quantity.mcse = sample.kind == Sample::Kind::quadrature ? 0 : norm(weighted);
  }
  return quantity;
}

struct Holder {
  size_t candidate, row;
};

Quantity average_one(const std::vector<Holder>& holders, const std::vector<Summarised>& parts,
                     const Vector& log_beliefs, const Findings& findings) {
  constexpr double kNegligible = 1e-6;
  const auto own = [&](const Holder& holder) -> const Quantity& {
    return parts[holder.candidate].quantities[holder.row];
  };
  const Holder& leader = *std::ranges::max_element(
      holders, {}, [&](const Holder& holder) { return log_beliefs[holder.candidate]; });
  if (log_beliefs[leader.candidate] == -kInfinity) return own(leader);
  Vector beliefs(parts.size());
  for (const Holder& holder : holders)
    beliefs[holder.candidate] =
        std::exp(log_beliefs[holder.candidate] - log_beliefs[leader.candidate]);
  const double total = sum(beliefs);
  if (beliefs[leader.candidate] >= total) return own(leader);

  Quantity average{own(leader).name, 0, 0, 0};
  for (const Holder& holder : holders)
    average.mean += beliefs[holder.candidate] / total * own(holder).mean;
  Vector slopes(parts.size());
  Vector values;
  Vector weights;
  for (const Holder& holder : holders) {
    const double share = beliefs[holder.candidate] / total;
    const double gap = own(holder).mean - average.mean;
    average.sd += share * (own(holder).sd * own(holder).sd + gap * gap);
    average.mcse += share * own(holder).mcse;  // as if they erred together, which shared draws do
    slopes[holder.candidate] = share * gap;
    if (share < kNegligible) continue;
    const Summarised& part = parts[holder.candidate];
    const bool weighted = holder.row < part.values.rows();
    const std::span<const double> row = weighted
                                            ? part.values.row(holder.row)
                                            : part.resampled.row(holder.row - part.values.rows());
    values.insert(values.end(), row.begin(), row.end());
    append(weights, weighted ? share * part.weights : Vector(row.size(), share / row.size()));
  }
  average.sd = std::sqrt(average.sd);
  average.mcse = std::hypot(average.mcse, findings.error_of(slopes));
  if (!std::isnan(average.mean)) set_quantiles(average, values, weights);
  return average;
}

}  // namespace

Summarised summarise(NamedRows rows, const Sample& sample, std::optional<double> ess) {
  const size_t count = rows.values.cols();
  Summarised result{std::move(rows.values),
                    sample.weights.empty() ? Vector(count, 1.0 / count) : sample.weights};
  result.quantities.resize(rows.names.size());
  const bool inflates = count > 0 && ess > 0 && sample.kind == Sample::Kind::independent;
  const double inflation =
      inflates ? std::sqrt(std::max(1.0, effective_size(result.weights) / *ess)) : 1;
  parallel_for(
      rows.names.size(), (sample.kind == Sample::Kind::chains ? 200 : 10) * count, [&](size_t i) {
        result.quantities[i] =
            summarise_one(std::move(rows.names[i]), result.values.row(i), result.weights, sample);
        result.quantities[i].mcse *= inflation;
      });
  return result;
}

std::vector<Quantity> average_by_belief(const std::vector<Summarised>& parts,
                                        const Vector& log_beliefs, const Findings& findings) {
  std::map<std::string, size_t> position;
  std::vector<std::vector<Holder>> holders;
  for (size_t k = 0; k < parts.size(); ++k) {
    if (std::isnan(log_beliefs[k])) continue;
    for (size_t row = 0; row < parts[k].quantities.size(); ++row) {
      const auto [at, is_new] = position.emplace(parts[k].quantities[row].name, holders.size());
      if (is_new) holders.emplace_back();
      holders[at->second].push_back({k, row});
    }
  }
  std::vector<Quantity> averages(holders.size());
  parallel_for(holders.size(), 3e4 * (parts.size() - 1) + 100, [&](size_t i) {
    averages[i] = average_one(holders[i], parts, log_beliefs, findings);
  });
  return averages;
}

Indices choose_draws(const Sample& sample, size_t wanted, size_t& chains, Random random) {
  const size_t count = sample.parameters.cols();
  if (sample.kind == Sample::Kind::chains && sample.weights.empty()) {
    chains = sample.groups;
    const size_t length = count / chains;
    const size_t stride = 1 + count * (sample.parameters.rows() + 5) / kMostDrawValues;
    Indices picked;
    for (size_t chain = 0; chain < chains; ++chain) {
      for (size_t i = 0; i < length; i += stride) picked.push_back(chain * length + i);
    }
    return picked;
  }
  chains = 4;
  const size_t total = (wanted + chains - 1) / chains * chains;
  const Indices picked = resample(weights_of(sample), total, random);
  return pick(picked, random.permutation(total));
}

}  // namespace retrodict::impl
