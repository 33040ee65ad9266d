#include "linalg/sparse_cholesky.h"

#include <gtest/gtest.h>

#include "core/linalg.h"
#include "core/random.h"

namespace retrodict::impl {
namespace {

/// The precision of two crossed factors, each pair listed with its diagonal entries again.
struct CrossedPrecision {
  CrossedPrecision(size_t first, size_t second, size_t pairs)
      : dense(first + second, first + second) {
    Random random(pairs);
    for (size_t i = 0; i < dense.rows(); ++i) add(i, i, 0.5);
    for (size_t p = 0; p < pairs; ++p) {
      const size_t i = random.below(first), j = first + random.below(second);
      const double weight = random.uniform();
      add(i, i, weight);
      add(j, j, weight);
      p % 2 == 0 ? add(i, j, weight) : add(j, i, weight);
    }
  }
  void add(size_t i, size_t j, double value) {
    entries.emplace_back(i, j);
    values.push_back(value);
    dense(j, i) = dense(i, j) += value;
  }

  CholeskyPattern::Entries entries;
  Vector values;
  Matrix dense;
};

TEST(SparseCholesky, AgreesWithTheDenseFactor) {
  for (const size_t pairs : {0, 150, 2000}) {  // diagonal, sparse, and with a dense block
    const CrossedPrecision a(130, 70, pairs);
    const auto factor =
        SparseCholesky::factorise(CholeskyPattern::analyse(200, a.entries, 1'000'000), a.values);
    ASSERT_TRUE(factor);
    EXPECT_NEAR(factor->log_diagonal(), log_diagonal(*cholesky(a.dense)), 1e-10);
    const Matrix b = Random(1).normals(200, 3);
    EXPECT_LT(norm((a.dense * factor->solve(b) - b).values()), 1e-10);
    const Matrix root = factor->solve_lower_transposed(Matrix::identity(200));
    EXPECT_LT(norm((transpose(root) * a.dense * root - Matrix::identity(200)).values()), 1e-10);
  }
}

TEST(SparseCholesky, RefusesWhatIsIndefiniteOrTooFull) {
  CrossedPrecision a(130, 70, 2000);
  EXPECT_EQ(CholeskyPattern::analyse(200, a.entries, 3000), nullptr);
  a.add(0, 199, 50);
  EXPECT_FALSE(
      SparseCholesky::factorise(CholeskyPattern::analyse(200, a.entries, 1'000'000), a.values));
}

}  // namespace
}  // namespace retrodict::impl
