#include "linalg/field/iterative/iterative.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/linalg.h"
#include "field/dense.h"
#include "linalg/blocked.h"
#include "linalg/field/iterative/krylov.h"
#include "linalg/field/iterative/preconditioner.h"
#include "linalg/field/kernel_prior.h"

namespace retrodict::impl {
namespace {

/// Each datum is a lopsided average of the points within `reach`, so those at the edges differ.
LinearMap blur_of(const Matrix& points, double reach, double scale) {
  const size_t size = points.cols();
  Indices rows, columns;
  Vector values;
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < size; ++j) {
      const double across = points(0, j) - points(0, i), down = points(1, j) - points(1, i);
      if (std::hypot(across, down) > reach) continue;
      rows.push_back(i);
      columns.push_back(j);
      values.push_back(0.2 + 0.03 * across + 0.01 * down);
    }
  }
  return {SparseMatrix::from_entries(size, size, rows, columns, values),
          scale * (Vector(size, 0.5) + Random(1).uniforms(size))};
}

TEST(StencilCovariance, MatchesTheProductOfTheMatrices) {
  const Kernel kernel{{{Correlation::matern32, 2, {3, 5, 2}}}, 0.1};
  Indices some = Random(2).permutation(9 * 7 * 3);
  some.resize(170);
  for (const Matrix& points :
       {lattice_points({9, 7, 3}), lattice_points({9, 7, 3}).columns(some)}) {
    const LinearMap map = blur_of(points, 1.5, 1).with_scales(Vector(points.cols(), 1.0));
    const Matrix exact = map.apply(transpose(map.apply(dense_covariance(kernel, points))));
    const StencilCovariance stencils(lay_out(points), kernel, *map.sparse());
    Matrix found(exact.rows(), exact.rows());
    for (size_t i = 0; i < found.rows(); ++i) {
      for (size_t j = 0; j < found.rows(); ++j) found(i, j) = stencils(i, j);
    }
    EXPECT_LT(largest_gap(found.values(), exact.values()), 1e-10);
  }
}

TEST(IterativeConditionals, AgreeWithFactorisedOnes) {
  const Kernel kernel{{{Correlation::matern32, 1, {6, 6}}}};
  const Matrix plane = lattice_points({31, 27}), scattered = 7.0 * Random(3).normals(2, 600);
  for (const auto& [points, reach, scale] :
       {std::tuple{plane, 2.0, 20.0}, {plane, 0.0, 5.0}, {scattered, 0.5, 20.0}}) {
    SCOPED_TRACE(reach);
    Memo memo;
    const auto layout = std::make_shared<FieldLayout>(lay_out(points));
    const FieldPriorPtr prior = kernel_prior(layout, 0, kernel, memo);
    const LinearMap root = blur_of(points, reach, scale), probes = root.pick_rows({0, 333});
    const ConditionalPtr exact = prior->given(root);
    const ConditionalPtr iterated = iterative_conditional(
        prior, root,
        KernelPreconditioner(*prior, *layout, kernel, 1, root).factor(0, memo).value());

    const auto [change, error] = iterated->refine(0.01, Budget(), Random(4));
    EXPECT_LT(error, 0.01);
    EXPECT_NEAR(-0.5 * iterated->log_determinant() + change, -0.5 * exact->log_determinant(),
                4.5 * error + 1e-6);
    const Vector data = Random(5).normals(root.rows());
    EXPECT_NEAR(iterated->misfit(data), exact->misfit(data), 1e-6);
    EXPECT_LT(largest_gap(iterated->mean(data), exact->mean(data)), 1e-6);
    EXPECT_LT(largest_gap(iterated->marginal(probes, data).covariance.values(),
                          exact->marginal(probes, data).covariance.values()),
              1e-6);
    if (reach > 0) continue;
    // The mean of the ratios is no less precise than one of them.
    const Vector sampled = iterated->variances(Budget()), known = exact->variances(Budget());
    double ratio = 0;
    for (size_t i = 0; i < known.size(); ++i) ratio += sampled[i] / known[i] / known.size();
    EXPECT_NEAR(ratio, 1, std::sqrt(2.0 / iterated->variance_draws()));
  }
}

// With 1 on the diagonal and ρ elsewhere in each block of 20, there are eigenvalues far from 1.
TEST(LogDeterminant, IsHonestAndGainsFromDeflation) {
  constexpr size_t kSize = 120, kSeeds = 40;
  Matrix m = Matrix::identity(kSize);
  for (size_t i = 0; i < kSize; ++i) {
    for (size_t j = 0; j < i; ++j)
      m(i, j) = m(j, i) = (i / 20 == j / 20 ? 0.1 : 0) + (i == j + 1 ? 0.1 : 0);
  }
  const double exact = 2 * log_diagonal(cholesky(m).value());
  Vector errors;
  for (const size_t rank : {0, 12}) {
    double squares = 0, stated = 0;
    for (size_t seed = 0; seed < kSeeds; ++seed) {
      LogDeterminant found([&](const Matrix& x) { return blocked_product(x, m); }, kSize, 10,
                           Random(seed));
      if (rank > 0) found.deflate(rank);
      found.probe(32);
      const auto [value, error] = found.estimate();
      squares += std::pow((value - exact) / error, 2) / kSeeds;
      stated += error / kSeeds;
    }
    EXPECT_NEAR(squares, 1, 4.5 * std::sqrt(2.0 / kSeeds));
    errors.push_back(stated);
  }
  EXPECT_LT(errors[1], errors[0] / 2);
}

}  // namespace
}  // namespace retrodict::impl
