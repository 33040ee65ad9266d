#include "importance/estimator.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kRoundingError = 1e-12;        // relative, of a log evidence
constexpr size_t kMostKeptValues = 40'000'000;  // 320 MB

Vector scaled_weights(std::span<const double> log_weights, double scale) {
  Vector weights(log_weights.size());
  for (size_t p = 0; p < weights.size(); ++p) {
    const double gap = log_weights[p] - scale;
    weights[p] = gap > -100 ? gap : -kInfinity;  // denormal numbers are slow
  }
  return exp_each(std::move(weights));
}

/// Turns weights into terms whose squares add up to the variance of their sum. Each proposal gives
/// a set number of draws, so only the spread within its own counts, and the rounding of that
/// number.
Vector deviations_of(Vector weights, const Indices& given) {
  const Indices strata = given.empty() ? Indices{weights.size()} : given;
  size_t first = 0;
  for (const size_t count : strata) {
    const std::span<double> own(weights.data() + first, count);
    const double mean = sum(own) / count;
    for (double& weight : own)
      weight = count > 1 ? (weight - mean) * std::sqrt(count / (count - 1.0)) : weight;
    if (strata.size() > 1) weights.push_back(mean / 2);
    first += count;
  }
  return weights;
}

}  // namespace

Vector Batch::log_weights(size_t candidate) const {
  Vector values = draws.log_weights;
  if (log_priors.empty()) return values;
  for (size_t p = 0; p < values.size(); ++p) values[p] += log_priors(candidate, p);
  return values;
}

void EvidenceEstimator::add(Batch batch) {
  if (batch.batch_weights.empty()) batch.batch_weights.assign(sums_.size(), 1);
  assert(!batch.draws.empty() && batch.batch_weights.size() == sums_.size());
  assert(std::max<size_t>(batch.log_priors.rows(), 1) == sums_.size());
  const bool keeps = kept_values_ < kMostKeptValues &&
                     std::ranges::min(sums_, {}, &Sums::kept_ess).kept_ess < ess_to_keep_;
  for (size_t k = 0; k < sums_.size(); ++k) {
    if (batch.batch_weights[k] > 0) add_to_sums(batch, k);
    if (keeps) sums_[k].kept_ess = ess(k);
  }
  if (!keeps) return;
  kept_values_ += batch.draws.size() * (batch.draws.points.rows() + 3 + batch.log_priors.rows());
  kept_.push_back(std::move(batch));
}

void EvidenceEstimator::add_to_sums(const Batch& batch, size_t k) {
  Sums& sums = sums_[k];
  const double c = batch.batch_weights[k];
  const Vector row = batch.log_weights(k);
  const size_t top = std::ranges::max_element(row) - row.begin();
  if (row[top] > sums.scale) {
    const double shrink = std::exp(sums.scale - row[top]);
    sums.scale = row[top];
    sums.cw *= shrink;
    sums.heaviest *= shrink;
    sums.ccww *= shrink * shrink;
    sums.variance *= shrink * shrink;
  }
  const Vector weights = scaled_weights(row, sums.scale);
  sums.c += c * row.size();
  sums.cw += c * sum(weights);
  sums.ccww += c * c * dot(weights, weights);
  sums.variance += std::pow(c * norm(deviations_of(weights, batch.draws.strata)), 2);
  if (c * weights[top] > sums.heaviest) {
    sums.heaviest = c * weights[top];
    sums.heaviest_point = batch.draws.points.column(top);
  }
}

Estimate EvidenceEstimator::log_evidence(size_t k) const {
  const Sums& sums = sums_[k];
  if (sums.cw == 0) return {};
  const double value = sums.scale + std::log(sums.cw / sums.c);
  return {value, std::sqrt(sums.variance) / sums.cw + kRoundingError * (1 + std::abs(value))};
}

double EvidenceEstimator::ess(size_t k) const {
  return sums_[k].cw > 0 ? sums_[k].cw * sums_[k].cw / sums_[k].ccww : 0;
}

double EvidenceEstimator::heaviest_share(size_t k) const {
  return sums_[k].cw > 0 ? sums_[k].heaviest / sums_[k].cw : 1;
}

double EvidenceEstimator::pareto_k(size_t k) const {
  Vector weights;
  for (const Batch& batch : kept_) append(weights, kept_weights(k, batch));
  return pareto_shape(weights);
}

bool EvidenceEstimator::has_heavy_tail(size_t k, const StoppingRule& rule) const {
  return rule.has_heavy_tail(heaviest_share(k), [&] { return pareto_k(k); });
}

double EvidenceEstimator::shortfall(size_t k, const StoppingRule& rule) const {
  if (sums_[k].cw == 0) return kInfinity;
  const double usable = overflows(rule) ? sums_[k].kept_ess : ess(k);
  return std::max(std::pow(log_evidence(k).error / rule.tolerance, 2), rule.ess / usable);
}

bool EvidenceEstimator::overflows(const StoppingRule& rule) const {
  return kept_values_ >= kMostKeptValues &&
         std::ranges::min(sums_, {}, &Sums::kept_ess).kept_ess < rule.ess;
}

Vector EvidenceEstimator::kept_weights(size_t k, const Batch& batch) const {
  const double c = batch.batch_weights[k];
  return c > 0 ? c * scaled_weights(batch.log_weights(k), sums_[k].scale)
               : Vector(batch.draws.size());
}

WeightedSample EvidenceEstimator::draws(size_t k) const {
  size_t count = 0;
  for (const Batch& batch : kept_) count += batch.draws.size();
  WeightedSample all{Matrix(kept_.empty() ? 0 : kept_[0].draws.points.rows(), count)};
  for (const Batch& batch : kept_) {
    all.points.set_columns(all.size(), batch.draws.points);
    append(all.log_likelihood, batch.draws.log_likelihood);
    append(all.log_proposal, batch.draws.log_proposal);
    append(all.log_weights,
           batch.log_weights(k) + Vector(batch.draws.size(), std::log(batch.batch_weights[k])));
  }
  return all;
}

Matrix EvidenceEstimator::correlation() const {
  std::vector<Vector> deviations;
  for (size_t k = 0; sums_.size() > 1 && k < sums_.size(); ++k) {
    Vector& own = deviations.emplace_back();
    for (const Batch& batch : kept_)
      append(own, deviations_of(kept_weights(k, batch), batch.draws.strata));
    const double length = norm(own);
    own = length > 0 ? (1 / length) * std::move(own) : Vector(own.size());
  }
  Matrix result = Matrix::identity(sums_.size());
  for (size_t a = 0; a < deviations.size(); ++a) {
    for (size_t b = 0; b < a; ++b) result(a, b) = result(b, a) = dot(deviations[a], deviations[b]);
  }
  return result;
}

}  // namespace retrodict::impl
