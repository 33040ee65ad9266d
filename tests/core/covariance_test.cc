#include "linalg/covariance.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

TEST(Covariance, EveryStorageAgreesWithItsDenseMatrix) {
  const Covariance dense =
      Covariance::from_factor(Matrix::from_rows({{2, 0, 0}, {-1, 0.5, 0}, {0.3, 4, 1}}));
  const Covariance low_rank =
      Covariance::from_low_rank({1, 2, 3}, Matrix::from_rows({{0.6, 0, 0.8}}), {0.1});
  const Matrix unit = Matrix::identity(3);
  for (const Covariance& covariance : {dense, dense.scaled({1, 5, 0.1}), low_rank,
                                       low_rank.scaled(2), Covariance::from_sds({1, 2, 3})}) {
    const Matrix root = covariance.colour(unit), factor = covariance.factor();
    const Matrix matrix = root * transpose(root);
    EXPECT_LT(norm((factor * transpose(factor) - matrix).values()), 1e-12);
    EXPECT_LT(norm((covariance.whiten(root) - unit).values()), 1e-12);
    EXPECT_LT(norm((covariance.solve(matrix) - unit).values()), 1e-9);
    EXPECT_LT(norm(covariance.whiten_gradient({1, 2, 3}) - transpose(root) * Vector{1, 2, 3}),
              1e-12);
    EXPECT_NEAR(covariance.log_root_determinant(), log_diagonal(factor), 1e-12);
    EXPECT_NEAR(covariance.sds()[1], std::sqrt(matrix(1, 1)), 1e-12);
    EXPECT_NEAR(covariance.conditional_sd(1), 1 / std::sqrt(covariance.solve(unit)(1, 1)), 1e-12);
  }
}

}  // namespace
}  // namespace retrodict::impl
