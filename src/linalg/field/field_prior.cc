#include "linalg/field/field_prior.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

/// Through the Cholesky factor of S, which has a row for each datum.
class DataSpace final : public Conditional {
 public:
  DataSpace(FieldPriorPtr prior, const LinearMap& map)
      : Conditional(map), prior_(std::move(prior)) {
    if (root.sparse() != nullptr) {
      lower_ = prior_->covariance(root, root);
    } else {
      cross_ = prior_->multiply(root.row_block(0, root.rows()));
      lower_ = root.apply(cross_);
    }
    for (size_t i = 0; i < root.rows(); ++i) largest_ = std::max(largest_, lower_(i, i) += 1);
    factorised = blocked_cholesky(lower_);
  }

  bool factorised = false;

  double log_determinant() const override { return 2 * log_diagonal(lower_); }
  Vector weights(const Vector& data) const override { return solve_cholesky(lower_, data); }
  double misfit(const Vector& data) const override {
    return std::pow(norm(solve_lower(lower_, data)), 2);
  }

  // The log density moves by ½ tr (w wᵀ − S⁻¹) δS, and no eigenvalue of S⁻¹ exceeds 1.
  double rounding(const Vector& data) const override {
    return std::numeric_limits<double>::epsilon() * largest_ *
           (root.rows() + std::pow(norm(weights(data)), 2));
  }

  Vector mean(const Vector& data) const override {
    return std::move(means({1, data.size(), data}).values());
  }

  Matrix multiply(const Matrix& fields) const override {
    Matrix spread = prior_->multiply(fields);
    const Matrix explained = means(root.apply(spread));
    return std::move(spread) - explained;
  }

  // Matheron's rule: a draw from the prior, less its own mean given the data that it would give.
  Matrix draw(size_t count, const Random& random) const override {
    Matrix draws = prior_->draw(count, random.child("prior"));
    const Matrix explained =
        means(root.apply(draws) + random.child("noise").normals(count, root.rows()));
    return std::move(draws) - explained;
  }

  Vector variances() const override {
    Vector left = prior_->variances() - prior_->explained_variances(root, lower_);
    for (double& variance : left) variance = std::max(variance, 0.0);
    return left;
  }

  Marginal marginal(const LinearMap& b, const Vector& data) const override {
    const Matrix shared = solve_lower(lower_, transpose(prior_->covariance(b, root)));
    return {transpose(shared) * solve_lower(lower_, data), prior_->covariance(b, b) - gram(shared)};
  }

  Costs nanoseconds() const override {
    const FieldPrior::Costs prior = prior_->nanoseconds(root);
    const double rows = root.rows();
    return {prior.covariance + (0.01 * rows + 3) * rows * rows,
            prior.draw + prior.product + 2 * root.nanoseconds() + 0.05 * rows * rows,
            prior.explained};
  }

 private:
  Matrix means(Matrix data) const {
    const Matrix solved = solve_rows(lower_, std::move(data));
    return cross_.empty() ? prior_->multiply(root.apply_transposed(solved))
                          : blocked_product(solved, cross_);
  }

  FieldPriorPtr prior_;
  Matrix lower_;
  Matrix cross_;  ///< R C, where R is dense and so is as large
  double largest_ = 0;
};

}  // namespace

size_t fields_at_once(size_t size) {
  constexpr size_t kValues = 4'000'000, kMost = 64;
  return std::clamp<size_t>(kValues / size / 2 * 2, 2, kMost);
}

ConditionalPtr FieldPrior::given(const LinearMap& root) const {
  auto conditional = std::make_shared<DataSpace>(shared_from_this(), root);
  return conditional->factorised ? conditional : nullptr;
}

Matrix FieldPrior::covariance(const LinearMap& a, const LinearMap& b) const {
  Matrix result(0, b.rows());
  const size_t step = fields_at_once(size());
  for (size_t first = 0; first < a.rows(); first += step)
    result.append_rows(b.apply(multiply(a.row_block(first, std::min(step, a.rows() - first)))));
  return result;
}

Vector FieldPrior::explained_variances(const LinearMap& root, const Matrix& lower) const {
  Vector explained(size());
  const size_t step = fields_at_once(size());
  for (size_t first = 0; first < root.rows(); first += step) {
    Matrix units(root.rows(), std::min(step, root.rows() - first));
    for (size_t k = 0; k < units.cols(); ++k) units(first + k, k) = 1;
    const Matrix fields =
        multiply(root.apply_transposed(transpose(solve_lower_transposed(lower, std::move(units)))));
    for (size_t k = 0; k < fields.rows(); ++k) {
      for (size_t i = 0; i < explained.size(); ++i) explained[i] += fields(k, i) * fields(k, i);
    }
  }
  return explained;
}

}  // namespace retrodict::impl
