#include "auto/tally.h"

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kRoundingError = 1e-12;  // relative, of a log evidence

Vector scaled_weights(std::span<const double> log_weights, double scale) {
  Vector weights(log_weights.size());
  for (size_t p = 0; p < weights.size(); ++p) {
    const double gap = log_weights[p] - scale;
    weights[p] = gap > -100 ? gap : -kInfinity;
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

void Tally::add(Batch batch, Vector trust) {
  if (trust.empty()) trust.assign(sums_.size(), 1);
  bool enough = true;
  for (size_t k = 0; k < sums_.size(); ++k) {
    Sums& sums = sums_[k];
    const double c = trust[k];
    const std::span<const double> row = batch.log_weights.row(k);
    const size_t top = std::ranges::max_element(row) - row.begin();
    if (c > 0 && row[top] > sums.scale) {
      const double shrink = std::exp(sums.scale - row[top]);
      sums = {row[top],
              sums.c,
              sums.cw * shrink,
              sums.ccww * shrink * shrink,
              sums.variance * shrink * shrink,
              sums.heaviest * shrink,
              sums.heaviest_point};
    }
    sums.c += c * row.size();
    if (c > 0) {
      const Vector weights = scaled_weights(row, sums.scale);
      sums.cw += c * sum(weights);
      sums.variance += std::pow(c * norm(deviations_of(weights, batch.strata)), 2);
      sums.ccww += c * c * dot(weights, weights);
      if (c * weights[top] > sums.heaviest) {
        sums.heaviest = c * weights[top];
        sums.heaviest_point = batch.parameters.column(top);
      }
    }
    enough = enough && ess(k) >= ess_to_keep_;
  }
  if (!keeping_) return;
  kept_.push_back(std::move(batch));
  kept_trust_.push_back(std::move(trust));
  keeping_ = !enough;
}

Estimate Tally::log_evidence(size_t k) const {
  const Sums& sums = sums_[k];
  if (sums.cw == 0) return {};
  const double mean = sums.cw / sums.c;
  const double value = sums.scale + std::log(mean);
  return {value, std::sqrt(sums.variance) / sums.cw + kRoundingError * (1 + std::abs(value))};
}

double Tally::ess(size_t k) const {
  return sums_[k].cw > 0 ? sums_[k].cw * sums_[k].cw / sums_[k].ccww : 0;
}
double Tally::heaviest_share(size_t k) const {
  return sums_[k].cw > 0 ? sums_[k].heaviest / sums_[k].cw : 1;
}
double Tally::pareto_k(size_t k) const { return pareto_shape(kept_weights(k)); }

double Tally::shortfall(size_t k, const Goal& goal) const {
  if (sums_[k].cw == 0) return kInfinity;
  return std::max(std::pow(log_evidence(k).error / goal.tolerance, 2), goal.ess / ess(k));
}

Vector Tally::kept_weights(size_t k, size_t batch) const {
  const double c = kept_trust_[batch][k];
  const std::span<const double> row = kept_[batch].log_weights.row(k);
  return c > 0 ? c * scaled_weights(row, sums_[k].scale) : Vector(row.size());
}

Vector Tally::kept_weights(size_t k) const {
  Vector weights;
  for (size_t b = 0; b < kept_.size(); ++b) append(weights, kept_weights(k, b));
  return weights;
}

Sample Tally::sample(size_t k) const {
  constexpr double kNegligible = 1e-12;
  const Vector weights = kept_weights(k);
  const double total = sum(weights);
  const auto matters = [&](double weight) { return weight > kNegligible * total; };
  const size_t dimension = kept_.empty() ? 0 : kept_[0].parameters.rows();
  Sample sample{Matrix(dimension, std::ranges::count_if(weights, matters))};
  auto weight = weights.begin();
  for (const Batch& batch : kept_) {
    Indices chosen;
    const size_t first = sample.weights.size();
    for (size_t p = 0; p < batch.log_likelihood.size(); ++p, ++weight) {
      if (!matters(*weight)) continue;
      chosen.push_back(p);
      sample.weights.push_back(*weight / total);
    }
    sample.parameters.set_columns(first, batch.parameters.columns(chosen));
    append(sample.log_likelihood, pick(batch.log_likelihood, chosen));
  }
  return sample;
}

Matrix Tally::correlation() const {
  std::vector<Vector> deviations;
  for (size_t k = 0; sums_.size() > 1 && k < sums_.size(); ++k) {
    Vector& own = deviations.emplace_back();
    for (size_t b = 0; b < kept_.size(); ++b)
      append(own, deviations_of(kept_weights(k, b), kept_[b].strata));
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
