#include "linalg/field/data_space.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

class Factorised final : public DataSpace {
 public:
  Factorised(FieldPriorPtr prior, const LinearMap& map) : DataSpace(std::move(prior), map) {
    lower_ = cross_.empty() ? prior_->lower_covariance(root) : root.apply(cross_);
    for (size_t i = 0; i < root.rows(); ++i) largest_ = std::max(largest_, lower_(i, i) += 1);
    is_definite = blocked_cholesky(lower_);
  }

  bool is_definite = false;

  double log_determinant() const override { return 2 * log_diagonal(lower_); }
  double misfit(const Vector& data) const override {
    return std::pow(norm(solve_lower(lower_, data)), 2);
  }

  // The log density moves by ½ tr (w wᵀ − S⁻¹) δS, and no eigenvalue of S⁻¹ exceeds 1.
  double rounding(const Vector& data) const override {
    return std::numeric_limits<double>::epsilon() * largest_ *
           (root.rows() + std::pow(norm(weights(data)), 2));
  }

  Vector variances(const Budget& budget) const override {
    Vector left = prior_->variances() - prior_->explained_variances(root, lower_, budget);
    for (double& variance : left) variance = std::max(variance, 0.0);
    return left;
  }

  Marginal marginal(const LinearMap& b, const Vector& data) const override {
    const Matrix shared = blocked_solve(lower_, transpose(prior_->covariance(b, root)));
    return {transpose(shared) * solve_lower(lower_, data), prior_->covariance(b, b) - gram(shared)};
  }

  Costs nanoseconds() const override {
    const FieldPrior::Costs prior = prior_->nanoseconds(root);
    const double rows = root.rows(), solving = 2 * kBlockedFlopNanoseconds * rows * rows;
    return {prior.covariance + solving * rows / 6 + 3 * rows * rows,
            prior.draw + prior.product + 2 * root.nanoseconds() + solving, prior.explained};
  }

 private:
  Matrix solve(Matrix data) const override { return solve_rows(lower_, data); }

  Matrix lower_;
  double largest_ = 0;
};

}  // namespace

DataSpace::DataSpace(FieldPriorPtr prior, const LinearMap& map)
    : Conditional(map), prior_(std::move(prior)) {
  if (root.sparse() == nullptr) cross_ = prior_->multiply(root.row_block(0, root.rows()));
}

Vector DataSpace::weights(const Vector& data) const {
  return std::move(solve({1, data.size(), data}).values());
}

Vector DataSpace::mean(const Vector& data) const {
  return std::move(means({1, data.size(), data}).values());
}

Matrix DataSpace::multiply(const Matrix& fields) const {
  Matrix spread = prior_->multiply(fields);
  const Matrix explained = means(root.apply(spread));
  return std::move(spread) - explained;
}

// Matheron's rule: a draw from the prior, less its own mean given the data that it would give.
Matrix DataSpace::draw(size_t count, const Random& random) const {
  Matrix draws = prior_->draw(count, random.child("prior"));
  const Matrix explained =
      means(root.apply(draws) + random.child("noise").normals(count, root.rows()));
  return std::move(draws) - explained;
}

Matrix DataSpace::means(Matrix data) const {
  const Matrix solved = solve(std::move(data));
  return cross_.empty() ? prior_->multiply(root.apply_transposed(solved))
                        : blocked_product(solved, cross_);
}

ConditionalPtr factorised_conditional(FieldPriorPtr prior, const LinearMap& root) {
  auto conditional = std::make_shared<Factorised>(std::move(prior), root);
  return conditional->is_definite ? conditional : nullptr;
}

}  // namespace retrodict::impl
