#include "linalg/blocked.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"

namespace retrodict::impl {
namespace {

/// Multiples of the kernels' 6 × 8 registers. A narrow tile shares short work among more threads.
constexpr size_t kWideTile = 240, kNarrowTile = 48;
/// A call of BLAS takes some microseconds to begin, and copies its triangle.
constexpr size_t kLargestOwnFactor = 40, kLargestOwnSolve = 64, kFewestColumns = 4;

/// Calls body(first, count) for strips that cover 0 … size. `flops` are those of one index.
void for_each_strip(size_t size, size_t width, double flops,
                    const std::function<void(size_t, size_t)>& body) {
  parallel_for((size + width - 1) / width, kBlockedFlopNanoseconds * flops * width,
               [&](size_t strip) { body(strip * width, std::min(width, size - strip * width)); });
}

void solve_in_place(MatrixView lower, bool transposed, MatrixView b) {
  for_each_strip(
      b.cols, b.cols > kWideTile ? kWideTile : kNarrowTile, 1.0 * b.rows * b.rows,
      [&](size_t first, size_t count) { blas::trsm(lower, transposed, b.columns(first, count)); });
}

/// c −= a aᵀ, on and below the diagonal.
void subtract_lower_gram(MatrixView c, MatrixView a) {
  const size_t tiles = (c.rows + kWideTile - 1) / kWideTile;
  const double cost = kBlockedFlopNanoseconds * std::pow(std::min(kWideTile, c.rows), 2) * a.cols;
  parallel_for(tiles * tiles, cost, [&](size_t task) {
    const size_t i = task / tiles * kWideTile, j = task % tiles * kWideTile;
    const size_t height = std::min(kWideTile, c.rows - i);
    if (i == j) blas::syrk(a.row_block(i, height), c.block(i, i, height, height));
    if (j >= i) return;
    blas::gemm(-1, a.row_block(i, height), a.row_block(j, kWideTile).transposed(),
               c.block(i, j, height, kWideTile));
  });
}

bool factorise_small(MatrixView a) {
  Matrix copy(a.rows, a.rows);
  for (size_t i = 0; i < a.rows; ++i) std::copy_n(&a(i, 0), i + 1, copy.row(i).data());
  const std::optional<Matrix> lower = cholesky(copy);
  for (size_t i = 0; lower && i < a.rows; ++i) std::copy_n(lower->row(i).data(), i + 1, &a(i, 0));
  return lower.has_value();
}

// Right-looking: the first columns are factorised, then taken out of all that lies to their right.
bool factorise_in_place(MatrixView a) {
  if (a.rows <= kLargestOwnFactor) return factorise_small(a);
  const size_t first = std::min(a.rows / 16 * 8, 2 * kWideTile), rest = a.rows - first;
  const MatrixView pivot = a.block(0, 0, first, first), panel = a.block(first, 0, rest, first);
  if (!factorise_in_place(pivot)) return false;
  solve_in_place(pivot, false, panel.transposed());
  subtract_lower_gram(a.block(first, first, rest, rest), panel);
  return factorise_in_place(a.block(first, first, rest, rest));
}

}  // namespace

Matrix blocked_product(MatrixView a, MatrixView b) {
  assert(a.cols == b.rows);
  Matrix product(a.rows, b.cols);
  if (product.empty() || a.cols == 0) return product;
  const MatrixView c = product;
  const size_t across = (b.cols + kWideTile - 1) / kWideTile;
  const double flops = 2.0 * std::min(kWideTile, a.rows + 8) * std::min(kWideTile, b.cols) * a.cols;
  parallel_for((a.rows + kWideTile - 1) / kWideTile * across, kBlockedFlopNanoseconds * flops,
               [&](size_t task) {
                 const size_t i = task / across * kWideTile, j = task % across * kWideTile;
                 const size_t height = std::min(kWideTile, a.rows - i);
                 const size_t width = std::min(kWideTile, b.cols - j);
                 blas::gemm(1, a.row_block(i, height), b.columns(j, width),
                            c.block(i, j, height, width));
               });
  return product;
}

Matrix triangular_product(const Matrix& a, const Matrix& lower, bool transposed) {
  Matrix product(a.rows(), lower.rows());
  const MatrixView factor = transposed ? MatrixView(lower).transposed() : MatrixView(lower);
  for_each_strip(lower.rows(), 2 * kNarrowTile, (a.rows() + 8.0) * lower.rows(),
                 [&](size_t first, size_t count) {
                   const size_t top = transposed ? 0 : first;
                   const size_t depth = transposed ? first + count : lower.rows() - first;
                   blas::gemm(1, MatrixView(a).columns(top, depth),
                              factor.block(top, first, depth, count),
                              MatrixView(product).columns(first, count));
                 });
  return product;
}

bool blocked_cholesky(Matrix& a) {
  if (!factorise_in_place(a)) return false;
  for (size_t i = 0; i < a.rows(); ++i) std::ranges::fill(a.row(i).subspan(i + 1), 0.0);
  return true;
}

Matrix blocked_solve(const Matrix& lower, Matrix b, bool transposed) {
  if (b.rows() <= kLargestOwnSolve || b.cols() < kFewestColumns) {
    return transposed ? solve_lower_transposed(lower, std::move(b))
                      : solve_lower(lower, std::move(b));
  }
  solve_in_place(lower, transposed, b);
  return b;
}

Matrix solve_rows(const Matrix& lower, const Matrix& rows) {
  return transpose(blocked_solve(lower, blocked_solve(lower, transpose(rows)), true));
}

void subtract_upper_gram(Matrix& a, const Matrix& b) {
  if (b.cols() > kLargestOwnFactor)
    return subtract_lower_gram(MatrixView(a).transposed(), MatrixView(b).transposed());
  a = std::move(a) - transpose(b) * b;
}

Matrix orthonormal_rows(const Matrix& rows) {
  constexpr double kLeastEigenvalue = 1e-14;
  const Spectrum spectrum =
      symmetric_spectrum(blocked_product(rows, MatrixView(rows).transposed()));
  Matrix mixing(0, rows.rows());
  for (size_t k = rows.rows(); k-- > 0;) {
    if (!(spectrum.values[k] > kLeastEigenvalue * spectrum.values.back())) break;
    mixing.append_rows(
        {1, rows.rows(), (1 / std::sqrt(spectrum.values[k])) * spectrum.vectors.column(k)});
  }
  return blocked_product(mixing, rows);
}

}  // namespace retrodict::impl
