#include "methods/blend.h"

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

Blend& Blend::add(double share, std::shared_ptr<const Density> part) {
  if (part) {
    shares_.push_back(share);
    parts_.push_back(std::move(part));
  }
  return *this;
}

Matrix Blend::draw(size_t count, Random& random) const {
  Indices counts(parts_.size());
  for (size_t owner : resample((1 / sum(shares_)) * shares_, count, random)) ++counts[owner];
  Matrix points;
  for (size_t k = 0; k < parts_.size(); ++k) {
    if (counts[k] > 0) points.append_columns(parts_[k]->draw(counts[k], random));
  }
  return points;
}

Vector Blend::log_density(const Matrix& points) const {
  Vector total(points.cols(), -kInfinity);
  for (size_t k = 0; k < parts_.size(); ++k) {
    const double log_share = std::log(shares_[k] / sum(shares_));
    const Vector values = parts_[k]->log_density(points);
    for (size_t j = 0; j < total.size(); ++j) {
      if (std::isfinite(values[j])) total[j] = log_add_exp(total[j], log_share + values[j]);
    }
  }
  return total;
}

std::shared_ptr<const Density> prior_as_density(const TargetPtr& target) {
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
