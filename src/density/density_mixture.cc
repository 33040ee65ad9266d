#include "density/density_mixture.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

class TargetPrior : public Density {
 public:
  explicit TargetPrior(TargetPtr target) : target_(std::move(target)) {}
  size_t dimension() const override { return target_->dimension(); }
  Matrix draw(size_t count, Random& random) const override {
    return target_->from_normal(random.normals(dimension(), count));
  }
  Vector log_density(const Matrix& points) const override {
    return target_->log_base_prior(points);
  }

 private:
  TargetPtr target_;
};

}  // namespace

DensityMixture& DensityMixture::add(double share, DensityPtr part) {
  if (part && share > 0) {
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

Vector log_mixture(const Matrix& log_densities, const Vector& shares) {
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

Matrix DensityMixture::draw(size_t count, Random& random) const {
  Matrix points(dimension(), count);
  size_t first = 0;
  const Indices counts = allot((1 / sum(shares_)) * shares_, count, random);
  for (size_t j = 0; j < parts_.size(); first += counts[j++]) {
    if (counts[j] > 0) points.set_columns(first, parts_[j]->draw(counts[j], random));
  }
  return points;
}

Vector DensityMixture::log_density(const Matrix& points) const {
  if (parts_.size() == 1) return parts_[0]->log_density(points);
  Matrix each(parts_.size(), points.cols());
  for (size_t j = 0; j < parts_.size(); ++j)
    std::ranges::copy(parts_[j]->log_density(points), each.row(j).begin());
  return log_mixture(each, (1 / sum(shares_)) * shares_);
}

double log_prior_width(const Target& target) {
  const Matrix centre = Matrix::repeat(target.traits().centre);
  const double width =
      target.to_parameters(centre).log_jacobian[0] - target.log_base_prior(centre)[0];
  return std::isfinite(width) ? width : 0;
}

DensityPtr prior_as_density(const TargetPtr& target) {
  return target->traits().proper ? std::make_shared<TargetPrior>(target) : nullptr;
}

}  // namespace retrodict::impl
