#include "methods/blend.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

class TargetPrior : public Density {
 public:
  explicit TargetPrior(TargetPtr target) : target_(std::move(target)) {}
  size_t dimension() const override { return target_->dimension(); }
  Matrix draw(size_t count, Random& random) const override {
    return target_->from_normal(random.normals(dimension(), count));
  }
  Vector log_density(const Matrix& points) const override { return target_->log_prior(points); }

 private:
  TargetPtr target_;
};

}  // namespace

Blend& Blend::add(double share, DensityPtr part) {
  if (part) {
    shares_.push_back(share);
    parts_.push_back(std::move(part));
  }
  return *this;
}

Indices allot(const Vector& shares, size_t count, Random& random) {
  Indices counts(shares.size());
  double reached = random.uniform();
  size_t given = 0;
  for (size_t j = 0; j + 1 < shares.size(); given += counts[j++]) {
    reached += shares[j] * count;
    counts[j] = std::min(static_cast<size_t>(reached), count) - given;
  }
  counts.back() = count - given;
  return counts;
}

Vector log_blend(const Matrix& log_densities, const Vector& shares) {
  const size_t count = log_densities.cols();
  Vector high(count, std::numeric_limits<double>::lowest());
  for (size_t j = 0; j < shares.size(); ++j) {
    for (size_t p = 0; p < count; ++p)
      high[p] = log_densities(j, p) > high[p] ? log_densities(j, p) : high[p];
  }
  Vector total(count);
  Vector terms(count);
  for (size_t j = 0; j < shares.size(); ++j) {
    for (size_t p = 0; p < count; ++p) {
      const double gap = log_densities(j, p) - high[p];
      terms[p] = gap > -300 ? gap : -kInfinity;  // NaN too: a point beyond that density's reach
    }
    vector_kernels().exp(terms.data(), count);
    for (size_t p = 0; p < count; ++p) total[p] += shares[j] * terms[p];
  }
  return log_each(std::move(total)) + high;
}

Matrix Blend::draw(size_t count, Random& random) const {
  Matrix points(dimension(), count);
  size_t first = 0;
  const Indices counts = allot((1 / sum(shares_)) * shares_, count, random);
  for (size_t j = 0; j < parts_.size(); first += counts[j++]) {
    if (counts[j] > 0) points.set_columns(first, parts_[j]->draw(counts[j], random));
  }
  return points;
}

Vector Blend::log_density(const Matrix& points) const {
  Matrix each(parts_.size(), points.cols());
  for (size_t j = 0; j < parts_.size(); ++j)
    std::ranges::copy(parts_[j]->log_density(points), each.row(j).begin());
  return log_blend(each, (1 / sum(shares_)) * shares_);
}

DensityPtr prior_as_density(const TargetPtr& target) {
  return target->traits().proper ? std::make_shared<TargetPrior>(target) : nullptr;
}

void WeighedDraws::add(const Target& target, const Density& proposal, size_t count, Random random) {
  const Matrix fresh = proposal.draw(count, random);
  const Evaluation found = target.evaluate(fresh);
  points.append_columns(fresh);
  append(log_likelihood, found.log_likelihood);
  append(log_posterior, found.log_likelihood + found.log_prior);
  append(log_proposal, proposal.log_density(fresh));
}

Vector WeighedDraws::log_ratios(const Vector& log_numerator) const {
  Vector ratios = log_numerator - log_proposal;
  for (double& ratio : ratios) ratio = std::isfinite(ratio) ? ratio : -kInfinity;
  return ratios;
}

double WeighedDraws::distance_from(const Density& fit) const {
  // The same draws, weighted once for each.
  const Vector gaps =
      normalised_weights(log_weights()) - normalised_weights(log_ratios(fit.log_density(points)));
  double distance = 0;
  for (double gap : gaps) distance += 0.5 * std::abs(gap);
  return distance;
}

Vector flattened_weights(const Vector& log_weights, double ess) {
  Vector weights = normalised_weights(log_weights);
  if (effective_size(weights) >= ess) return weights;
  double low = -40;  // log β
  double high = 0;
  for (int halving = 0; halving < 12; ++halving) {
    const double middle = 0.5 * (low + high);
    const bool enough = effective_size(normalised_weights(std::exp(middle) * log_weights)) >= ess;
    (enough ? low : high) = middle;
  }
  return normalised_weights(std::exp(low) * log_weights);
}

}  // namespace retrodict::impl
