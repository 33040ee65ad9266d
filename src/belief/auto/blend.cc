#include "belief/auto/blend.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

class PriorDensity : public Density {
 public:
  explicit PriorDensity(TargetPtr target) : target_(std::move(target)) {}
  size_t dimension() const override { return target_->dimension(); }
  Matrix draw(size_t count, Random& random) const override {
    return target_->from_normal(random.normals(dimension(), count));
  }
  Vector log_density(const Matrix& points) const override { return target_->log_prior(points); }

 private:
  TargetPtr target_;
};

class Blend : public Density {
 public:
  Blend(std::vector<DensityPtr> parts, Vector shares)
      : parts_(std::move(parts)), shares_(std::move(shares)) {}
  size_t dimension() const override { return parts_[0]->dimension(); }

  Matrix draw(size_t count, Random& random) const override {
    Matrix points(dimension(), count);
    size_t first = 0;
    const Indices counts = allot(shares_, count, random);
    for (size_t j = 0; j < parts_.size(); first += counts[j++]) {
      if (counts[j] > 0) points.set_columns(first, parts_[j]->draw(counts[j], random));
    }
    return points;
  }

  Vector log_density(const Matrix& points) const override {
    Matrix each(parts_.size(), points.cols());
    for (size_t j = 0; j < parts_.size(); ++j)
      std::ranges::copy(parts_[j]->log_density(points), each.row(j).begin());
    return log_blend(each, shares_);
  }

 private:
  std::vector<DensityPtr> parts_;
  Vector shares_;
};

}  // namespace

DensityPtr prior_density(TargetPtr target) {
  return std::make_shared<PriorDensity>(std::move(target));
}

DensityPtr blend(std::vector<DensityPtr> parts, Vector shares) {
  const double total = sum(shares);
  return std::make_shared<Blend>(std::move(parts), (1 / total) * std::move(shares));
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

Vector best_shares(const std::vector<Offer>& offers, const Vector& least) {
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
      log_costs.push_back(kSharpness * std::log(cost));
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
