#include "linalg/covariance.h"

#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

Matrix with_scaled_rows(Matrix x, const Vector& scales, bool inverse = false) {
  assert(x.rows() == scales.size());
  for (size_t r = 0; r < x.rows(); ++r) {
    const double scale = inverse ? 1 / scales[r] : scales[r];
    for (double& entry : x.row(r)) entry *= scale;
  }
  return x;
}

struct DenseRoot final : Covariance::Root {
  explicit DenseRoot(Matrix factor) : lower(std::move(factor)) {
    assert(lower.rows() == lower.cols());
  }
  size_t dimension() const override { return lower.rows(); }
  Matrix multiply(Matrix x, bool transposed) const override {
    return transposed ? transpose(transpose(x) * lower) : lower * x;
  }
  Matrix solve(Matrix x, bool transposed) const override {
    return transposed ? solve_lower_transposed(lower, std::move(x))
                      : solve_lower(lower, std::move(x));
  }
  double log_determinant() const override { return log_diagonal(lower); }
  Vector row_norms() const override {
    Vector norms;
    for (size_t r = 0; r < lower.rows(); ++r) norms.push_back(norm(lower.row(r)));
    return norms;
  }
  std::shared_ptr<const Root> scaled(const Vector& scales) const override {
    return std::make_shared<DenseRoot>(with_scaled_rows(lower, scales));
  }

  Matrix lower;
};

/// A diagonal matrix is the case of rank 0.
struct LowRankRoot final : Covariance::Root {
  LowRankRoot(Vector given_scales, Matrix given_directions, Vector given_stretches)
      : scales(std::move(given_scales)),
        stretches(std::move(given_stretches)),
        directions(std::move(given_directions)) {}
  size_t dimension() const override { return scales.size(); }
  Matrix stretched(Matrix x, double power) const {
    if (stretches.empty()) return x;
    Vector gains = stretches;
    for (double& gain : gains) gain = std::pow(gain, power) - 1;
    return x + transpose(directions) * with_scaled_rows(directions * x, gains);
  }
  Matrix multiply(Matrix x, bool transposed) const override {
    return transposed ? stretched(with_scaled_rows(std::move(x), scales), 1)
                      : with_scaled_rows(stretched(std::move(x), 1), scales);
  }
  Matrix solve(Matrix x, bool transposed) const override {
    return transposed ? with_scaled_rows(stretched(std::move(x), -1), scales, true)
                      : stretched(with_scaled_rows(std::move(x), scales, true), -1);
  }
  double log_determinant() const override {
    return sum(log_each(scales)) + sum(log_each(stretches));
  }
  Vector row_norms() const override {
    Vector norms = scales;
    for (size_t i = 0; i < norms.size(); ++i) {
      double variance = 1;
      for (size_t k = 0; k < stretches.size(); ++k)
        variance += (stretches[k] * stretches[k] - 1) * directions(k, i) * directions(k, i);
      norms[i] *= std::sqrt(variance);
    }
    return norms;
  }
  std::shared_ptr<const Root> scaled(const Vector& by) const override {
    return std::make_shared<LowRankRoot>(with_scaled_rows(Matrix::repeat(scales), by).values(),
                                         directions, stretches);
  }

  Vector scales, stretches;
  Matrix directions;
};

}  // namespace

Covariance Covariance::from_factor(Matrix lower) {
  return Covariance(std::make_shared<DenseRoot>(std::move(lower)));
}

Covariance Covariance::from_sds(Vector sds) { return from_low_rank(std::move(sds), {}, {}); }

Covariance Covariance::from_low_rank(Vector scales, Matrix directions, const Vector& stretches) {
  return Covariance(
      std::make_shared<LowRankRoot>(std::move(scales), std::move(directions), stretches));
}

Vector Covariance::whiten_gradient(const Vector& gradient) const {
  return root_->multiply(Matrix::repeat(gradient), true).values();
}

double Covariance::conditional_sd(size_t index) const {
  Vector unit(dimension());
  unit[index] = 1;
  return 1 / norm(whiten(unit));
}

Matrix Covariance::factor() const {
  if (const auto* dense = dynamic_cast<const DenseRoot*>(root_.get())) return dense->lower;
  return lower_factor(colour(Matrix::identity(dimension())));
}

}  // namespace retrodict::impl
