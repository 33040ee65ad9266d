#include <gtest/gtest.h>

#include <cmath>

#include "core/instruction_set.h"
#include "core/linalg.h"
#include "core/parallel.h"
#include "field/dense.h"
#include "linalg/blocked.h"
#include "linalg/field/frontal_cholesky.h"
#include "linalg/field/kernel_prior.h"
#include "linalg/field/precision_prior.h"

namespace retrodict::impl {
namespace {

struct KnownPrior {
  std::string name;
  FieldPriorPtr prior;
  Matrix covariance;
};

KnownPrior known_kernel(std::string name, const Matrix& points, const Kernel& kernel, Memo& memo) {
  return {std::move(name),
          kernel_prior(std::make_shared<FieldLayout>(lay_out(points)), digest_of(points.values()),
                       kernel, memo),
          dense_covariance(kernel, points)};
}

/// Three times the Laplacian of a ring, with 0.2 added to its diagonal.
KnownPrior known_ring(size_t size, Memo& memo) {
  Indices rows, columns;
  Vector values;
  Matrix precision(size, size);
  for (size_t i = 0; i < size; ++i) {
    for (const size_t j : {i, (i + 1) % size, (i + size - 1) % size}) {
      rows.push_back(i);
      columns.push_back(j);
      precision(i, j) = 3 * values.emplace_back(i == j ? 2.2 : -1);
    }
  }
  return {"ring",
          precision_prior(SparseMatrix::from_entries(size, size, rows, columns, values), 3, memo),
          solve_cholesky(cholesky(precision).value(), Matrix::identity(size))};
}

std::vector<KnownPrior> known_priors(Memo& memo) {
  using enum Correlation;
  Random random(1);
  Indices some = random.permutation(120);
  some.resize(70);
  return {known_kernel("line", lattice_points({61}), {{{matern12, 2, {9}}}}, memo),
          known_kernel("plane", lattice_points({11, 7}), {{{matern32, 0.5, {2, 5}}}}, memo),
          known_kernel("longer than its grid", lattice_points({9, 8}), {{{matern52, 1, {30, 30}}}},
                       memo),
          known_kernel("solid", lattice_points({5, 3, 4}), {{{matern12, 1, {3, 1, 8}}}}, memo),
          known_kernel("shuffled, with holes", lattice_points({12, 10}).columns(some),
                       {{{rbf, 1, {6, 6}}, {matern32, 0.3, {1, 1}}}, 0.01}, memo),
          known_kernel("with a constant", lattice_points({8, 6}),
                       {{{matern32, 1, {3, 3}}, {rbf, 4, {1e100, 1e100}}}}, memo),
          known_kernel("scattered", random.normals(2, 60), {{{matern32, 1.5, {0.7, 1}}}}, memo),
          known_ring(90, memo)};
}

/// Single elements, one of them twice; long sparse rows; and a dense matrix.
std::vector<LinearMap> roots_for(size_t size) {
  Random random(2);
  Indices rows, columns;
  for (size_t k = 0; k < 3 * size / 2; ++k) {
    rows.push_back(k % 2);
    columns.push_back(random.below(size));
  }
  return {{SparseMatrix::from_entries(4, size, {0, 1, 2, 3}, {3, 40, 3, size - 1}, {1, 1, 1, 1}),
           {2, 5, 3, 1}},
          {SparseMatrix::from_entries(2, size, rows, columns, random.normals(rows.size())), {1, 2}},
          LinearMap(random.normals(5, size))};
}

/// Whitened by the right covariance, every second moment lies within 5.5 standard errors of I's.
void expect_covariance(const Matrix& draws, const Matrix& covariance) {
  const size_t count = draws.rows(), size = draws.cols();
  const Matrix white = transpose(solve_lower(cholesky(covariance).value(), transpose(draws)));
  Matrix moments = (1.0 / count) * gram(white) - Matrix::identity(size);
  EXPECT_NEAR(sum(diagonal(moments)) / size, 0, 4.5 * std::sqrt(2.0 / count / size));
  for (size_t i = 0; i < size; ++i) moments(i, i) /= std::sqrt(2);
  EXPECT_LT(largest_gap(moments.values(), Vector(size * size)), 5.5 / std::sqrt(count));
}

TEST(FieldPriors, MultiplyAndDrawAsTheirMatricesDo) {
  Memo memo;
  for (const auto& [name, prior, covariance] : known_priors(memo)) {
    SCOPED_TRACE(name);
    const Matrix fields = Random(3).normals(3, prior->size());
    EXPECT_LT(largest_gap(prior->multiply(fields).values(), (fields * covariance).values()), 1e-10);
    EXPECT_LT(largest_gap(prior->variances(), diagonal(covariance)), 1e-10);
    expect_covariance(prior->draw(1501, Random(4)), covariance);
  }
}

TEST(FieldPriors, AreConditionedAsTheirMatricesAre) {
  Memo memo;
  for (const auto& [name, prior, covariance] : known_priors(memo)) {
    for (const LinearMap& root : roots_for(prior->size())) {
      SCOPED_TRACE(name + ", rows: " + std::to_string(root.rows()));
      const Matrix r = root.row_block(0, root.rows()), cross = r * covariance;
      const Matrix lower = cholesky(cross * transpose(r) + Matrix::identity(r.rows())).value();
      const Matrix posterior = covariance - gram(solve_lower(lower, cross));
      const Vector data = Random(5).normals(r.rows()), weights = solve_cholesky(lower, data);
      const ConditionalPtr given = prior->given(root);
      EXPECT_NEAR(given->log_determinant(), 2 * log_diagonal(lower), 1e-9);
      EXPECT_NEAR(given->misfit(data), dot(data, weights), 1e-9);
      EXPECT_LT(largest_gap(given->mean(data), transpose(cross) * weights), 1e-9);
      EXPECT_LT(largest_gap(given->variances(Budget()), diagonal(posterior)), 1e-9);
      EXPECT_LT(largest_gap(given->multiply(r).values(), (r * posterior).values()), 1e-9);
      EXPECT_LT(largest_gap(given->marginal(root, data).covariance.values(),
                            (r * posterior * transpose(r)).values()),
                1e-8);
      if (root.rows() == 4) expect_covariance(given->draw(600, Random(6)), posterior);
    }
  }
}

/// Two images under a square stencil that is 7 wide; a star; and elements that stand alone.
TEST(FrontalCholesky, SolvesAndInvertsWhateverTheGraph) {
  for (const bool star : {false, true}) {
    const size_t size = star ? 60 : 2 * 26 * 26 + 3;
    const Matrix points = lattice_points({26, 26, 3});
    CholeskyPattern::Entries entries;
    Vector values;
    Matrix dense(size, size);
    Random random(7);
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = 0; j <= i; ++j) {
        const auto gap = [&](size_t d) { return std::abs(points(d, i) - points(d, j)); };
        if (i != j && (star ? j > 0 || i > 50 : gap(0) > 3 || gap(1) > 3 || gap(2) > 0)) continue;
        entries.emplace_back(i, j);
        dense(i, j) = dense(j, i) = values.emplace_back(i == j ? 15 : random.uniform() - 0.5);
      }
    }
    const auto factor =
        FrontalCholesky::factorise(FrontTree::analyse(size, entries, 1'000'000), values).value();
    const Matrix b = random.normals(size, 3);
    EXPECT_LT(largest_gap((dense * factor.solve(b)).values(), b.values()), 1e-11);
    EXPECT_EQ(FrontTree::analyse(size, entries, 10), nullptr);
    ASSERT_TRUE(blocked_cholesky(dense));
    EXPECT_NEAR(factor.log_diagonal(), log_diagonal(dense), 1e-9);
    Matrix units(size, 12);
    for (size_t k = 0; k < 12; ++k) units(k * (size - 1) / 11, k) = 1;
    EXPECT_LT(largest_gap(transpose(units) * factor.inverse_diagonal(),
                          diagonal(gram(solve_lower(dense, units)))),
              1e-12);
  }
}

TEST(BlockedAlgebra, AgreesWithThePlainKindOnEveryInstructionSetAndThreadCount) {
  constexpr size_t kSize = 530;  // three tiles, the last of them short
  const Matrix root = Random(8).normals(kSize, kSize), rows = Random(9).normals(53, kSize);
  const Matrix square = gram(root) + Matrix::identity(kSize), lower = cholesky(square).value();
  const auto blocked = [&](size_t threads) {
    Vector all;
    with_threads(threads, [&] {
      Matrix factor = square;
      EXPECT_TRUE(blocked_cholesky(factor));
      for (const Matrix& part :
           {factor, solve_rows(lower, rows), blocked_product(rows, root),
            triangular_product(rows, lower, false), triangular_product(rows, lower, true)})
        append(all, part.values());
    });
    return all;
  };
  Vector plain;
  for (const Matrix& part : {lower, transpose(solve_cholesky(lower, transpose(rows))), rows * root,
                             rows * lower, rows * transpose(lower)})
    append(plain, part.values());
  for (const InstructionSet set : available_instruction_sets()) {
    const PinnedInstructionSet pinned(set);
    const Vector alone = blocked(1);
    EXPECT_LT(largest_gap(alone, plain), 1e-9);
    EXPECT_EQ(blocked(3), alone);
  }
}

TEST(FieldPriors, FindAGridInRoundedCoordinates) {
  Matrix points = (1.0 / 3) * lattice_points({20, 6});
  for (double& x : points.values()) x = std::round((x + 4e5) * 1e5) / 1e5;
  EXPECT_EQ(lay_out(points).grid, (Indices{20, 6}));
  points(0, 7) += 0.0123;
  EXPECT_TRUE(lay_out(points).grid.empty());
}

TEST(FieldPriors, RefuseASingularPrecision) {
  Memo memo;
  const SparseMatrix laplacian =
      SparseMatrix::from_entries(2, 2, {0, 0, 1, 1}, {0, 1, 0, 1}, {0.3, -0.3, -0.3, 0.3});
  EXPECT_EQ(precision_prior(laplacian, 1, memo), nullptr);
}

}  // namespace
}  // namespace retrodict::impl
