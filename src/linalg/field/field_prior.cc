#include "linalg/field/field_prior.h"

#include <algorithm>

#include "core/linalg.h"
#include "linalg/blocked.h"
#include "linalg/field/data_space.h"

namespace retrodict::impl {

size_t fields_at_once(size_t size) {
  constexpr size_t kValues = 4'000'000, kMost = 64;
  return std::clamp<size_t>(kValues / size / 2 * 2, 2, kMost);
}

ConditionalPtr FieldPrior::given(const LinearMap& root) const {
  return factorised_conditional(shared_from_this(), root);
}

Matrix FieldPrior::covariance(const LinearMap& a, const LinearMap& b) const {
  Matrix result(0, b.rows());
  const size_t step = fields_at_once(size());
  for (size_t first = 0; first < a.rows(); first += step)
    result.append_rows(b.apply(multiply(a.row_block(first, std::min(step, a.rows() - first)))));
  return result;
}

Vector FieldPrior::explained_variances(const LinearMap& root, const Matrix& lower,
                                       const Budget& budget) const {
  Vector explained(size());
  const size_t step = fields_at_once(size());
  for (size_t first = 0; first < root.rows(); first += step) {
    budget.require(0);
    Matrix units(root.rows(), std::min(step, root.rows() - first));
    for (size_t k = 0; k < units.cols(); ++k) units(first + k, k) = 1;
    const Matrix fields =
        multiply(root.apply_transposed(transpose(blocked_solve(lower, std::move(units), true))));
    for (size_t k = 0; k < fields.rows(); ++k) {
      for (size_t i = 0; i < explained.size(); ++i) explained[i] += fields(k, i) * fields(k, i);
    }
  }
  return explained;
}

}  // namespace retrodict::impl
