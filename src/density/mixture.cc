#include "density/mixture.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "core/parallel.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

constexpr double kTailFreedom = 4;
constexpr size_t kStrip = 256;

/// |L⁻¹(x − mean)|² for a strip of the points.
void squared_distances(const Component& component, const Matrix& points, size_t first,
                       Matrix& scratch, std::span<double> distances) {
  const size_t count = distances.size();
  for (size_t i = 0; i < points.rows(); ++i) {
    const double mean = component.mean[i];
    for (size_t p = 0; p < count; ++p) scratch(i, p) = points(i, first + p) - mean;
  }
  scratch = component.covariance.whiten(std::move(scratch));
  std::ranges::fill(distances, 0);
  for (size_t i = 0; i < points.rows(); ++i) {
    for (size_t p = 0; p < count; ++p) distances[p] += scratch(i, p) * scratch(i, p);
  }
}

/// Turns log terms into each one's ratio to its column's largest, and gives the log of each sum.
Vector exponentiate_columns(Matrix& terms, Vector& sums) {
  Vector high(terms.cols(), std::numeric_limits<double>::lowest());
  for (size_t k = 0; k < terms.rows(); ++k) {
    for (size_t p = 0; p < terms.cols(); ++p)
      high[p] = terms(k, p) > high[p] ? terms(k, p) : high[p];
  }
  for (size_t k = 0; k < terms.rows(); ++k) {
    for (size_t p = 0; p < terms.cols(); ++p) {
      const double gap = terms(k, p) - high[p];
      terms(k, p) = gap > -300 ? gap : -kInfinity;  // denormal numbers are slow
    }
  }
  vector_kernels().exp(terms.data(), terms.values().size());
  sums.assign(terms.cols(), 0);
  for (size_t k = 0; k < terms.rows(); ++k) {
    for (size_t p = 0; p < terms.cols(); ++p) sums[p] += terms(k, p);
  }
  return log_each(sums) + high;
}

}  // namespace

Mixture::Mixture(std::vector<Component> components, double tail_share)
    : components_(std::move(components)), tail_share_(tail_share) {
  double total = 0;
  for (const Component& component : components_) total += component.weight;
  for (Component& component : components_) {
    component.weight /= total;
    log_scales_.push_back(std::log(component.weight) - component.covariance.log_root_determinant());
  }
}

Matrix Mixture::draw(size_t count, Random& random) const {
  Vector reached;
  for (const Component& component : components_) {
    reached.push_back(component.weight + (reached.empty() ? 0 : reached.back()));
  }
  std::vector<Indices> members(components_.size());
  for (size_t p = 0; p < count; ++p) {
    const auto found = std::lower_bound(reached.begin(), reached.end() - 1, random.uniform());
    members[found - reached.begin()].push_back(p);
  }
  Matrix points(dimension(), count);
  for (size_t k = 0; k < components_.size(); ++k) {
    if (members[k].empty()) continue;
    const Matrix offsets =
        components_[k].covariance.colour(random.normals(dimension(), members[k].size()));
    for (size_t m = 0; m < members[k].size(); ++m) {
      double stretch = 1;
      if (tail_share_ > 0 && random.uniform() < tail_share_) {
        const double first = random.uniform();  // χ²₄ = −2 log(u₁u₂)
        stretch = std::sqrt(-2 / std::log(first * random.uniform()));
      }
      for (size_t i = 0; i < dimension(); ++i) {
        points(i, members[k][m]) = components_[k].mean[i] + stretch * offsets(i, m);
      }
    }
  }
  return points;
}

Matrix Mixture::log_terms(const Matrix& points, size_t first, size_t count) const {
  const size_t size = components_.size();
  const double half = dimension() / 2.0;
  const double power = half + kTailFreedom / 2;
  const double normal_constant = std::log1p(-tail_share_) - half * kLogTwoPi;
  int sign = 0;
  const double tail_constant = std::log(tail_share_) + lgamma_r(power, &sign) -
                               half * std::log(kTailFreedom * std::numbers::pi);
  Matrix terms(tail_share_ > 0 ? 2 * size : size, count);
  Matrix scratch(dimension(), count);
  for (size_t k = 0; k < size; ++k) {
    const std::span<double> normal = terms.row(k);
    const double constant = log_scales_[k];
    squared_distances(components_[k], points, first, scratch, normal);
    if (tail_share_ > 0) {
      const std::span<double> tail = terms.row(size + k);
      for (size_t p = 0; p < count; ++p) tail[p] = 1 + normal[p] / kTailFreedom;
      vector_kernels().log(tail.data(), count);
      for (double& term : tail) term = constant + tail_constant - power * term;
    }
    for (double& term : normal) term = constant + normal_constant - 0.5 * term;
  }
  return terms;
}

Vector Mixture::evaluate(const Matrix& points, Matrix* shares) const {
  Vector result(points.cols());
  const double cost = kStrip * components_.size() * (4 + 0.04 * dimension() * (dimension() + 16));
  parallel_for((points.cols() + kStrip - 1) / kStrip, cost, [&](size_t strip) {
    const size_t first = strip * kStrip;
    Matrix terms = log_terms(points, first, std::min(kStrip, points.cols() - first));
    Vector sums;
    std::ranges::copy(exponentiate_columns(terms, sums), result.begin() + first);
    if (shares == nullptr) return;
    for (double& total : sums) total = total > 0 ? 1 / total : 0;
    for (size_t k = 0; k < terms.rows(); ++k) {
      double* share = &(*shares)(k % components_.size(), first);
      for (size_t p = 0; p < terms.cols(); ++p) share[p] += terms(k, p) * sums[p];
    }
  });
  return result;
}

Vector Mixture::log_density(const Matrix& points) const { return evaluate(points, nullptr); }

Matrix Mixture::responsibilities(const Matrix& points) const {
  Matrix shares(components_.size(), points.cols());
  evaluate(points, &shares);
  return shares;
}

}  // namespace retrodict::impl
