#include "linalg/blocked.h"

#include <algorithm>

#include "core/linalg.h"
#include "core/parallel.h"

namespace retrodict::impl {
namespace {

/// Nine strips of the product's kernel. A power of two would map a tile's rows to few cache sets.
constexpr size_t kSide = 144;
constexpr double kFlopNanoseconds = 0.02;

size_t tiles_in(size_t count) { return (count + kSide - 1) / kSide; }

Matrix tile_of(const Matrix& a, size_t i, size_t j) {
  Matrix tile(std::min(kSide, a.rows() - i * kSide), std::min(kSide, a.cols() - j * kSide));
  for (size_t r = 0; r < tile.rows(); ++r)
    std::copy_n(a.row(i * kSide + r).data() + j * kSide, tile.cols(), tile.row(r).data());
  return tile;
}

void add_tile(Matrix& a, size_t i, size_t j, double factor, const Matrix& tile) {
  for (size_t r = 0; r < tile.rows(); ++r) {
    double* to = a.row(i * kSide + r).data() + j * kSide;
    const double* from = tile.row(r).data();
    for (size_t c = 0; c < tile.cols(); ++c) to[c] += factor * from[c];
  }
}

void set_tile(Matrix& a, size_t i, size_t j, const Matrix& tile) {
  for (size_t r = 0; r < tile.rows(); ++r)
    std::ranges::copy(tile.row(r), a.row(i * kSide + r).data() + j * kSide);
}

}  // namespace

Matrix blocked_product(const Matrix& a, const Matrix& b) {
  assert(a.cols() == b.rows());
  Matrix product(a.rows(), b.cols());
  const size_t across = tiles_in(b.cols());
  const double cost = 2 * kFlopNanoseconds * std::min(kSide, a.rows() + 8) * kSide * a.cols();
  parallel_for(tiles_in(a.rows()) * across, cost, [&](size_t task) {
    const size_t i = task / across, j = task % across;
    for (size_t k = 0; k < tiles_in(a.cols()); ++k)
      add_tile(product, i, j, 1, tile_of(a, i, k) * tile_of(b, k, j));
  });
  return product;
}

// Right-looking: each column of tiles is solved for, then taken out of all that lie to its right.
bool blocked_cholesky(Matrix& a) {
  const size_t tiles = tiles_in(a.rows());
  if (tiles == 1) {
    std::optional<Matrix> lower = cholesky(a);
    if (lower) a = std::move(*lower);
    return lower.has_value();
  }
  constexpr double kTileCost = 2 * kFlopNanoseconds * kSide * kSide * kSide;
  std::vector<Matrix> panel(tiles), turned(tiles);
  for (size_t k = 0; k < tiles; ++k) {
    const std::optional<Matrix> pivot = cholesky(tile_of(a, k, k));
    if (!pivot) return false;
    set_tile(a, k, k, *pivot);
    const size_t below = tiles - k - 1;
    parallel_for(below, kTileCost, [&](size_t step) {
      const size_t i = k + 1 + step;
      turned[i] = solve_lower(*pivot, transpose(tile_of(a, i, k)));
      panel[i] = transpose(turned[i]);
      set_tile(a, i, k, panel[i]);
      set_tile(a, k, i, Matrix(turned[i].rows(), turned[i].cols()));
    });
    parallel_for(below * below, kTileCost / 2, [&](size_t task) {
      const size_t i = k + 1 + task / below, j = k + 1 + task % below;
      if (j <= i) add_tile(a, i, j, -1, panel[i] * turned[j]);
    });
  }
  return true;
}

Matrix solve_rows(const Matrix& lower, Matrix rows) {
  const double cost = 2 * kFlopNanoseconds * kSolveStrip * lower.values().size();
  parallel_for((rows.rows() + kSolveStrip - 1) / kSolveStrip, cost, [&](size_t strip) {
    const size_t first = strip * kSolveStrip, count = std::min(kSolveStrip, rows.rows() - first);
    const Matrix solved = transpose(solve_cholesky(lower, transpose(rows.row_block(first, count))));
    std::ranges::copy(solved.values(), rows.row(first).data());
  });
  return rows;
}

Matrix blocked_solve_lower(const Matrix& lower, Matrix b) {
  if (b.cols() <= kSolveStrip || b.rows() <= kSolveStrip) return solve_lower(lower, std::move(b));
  const double cost = kFlopNanoseconds * kSolveStrip * lower.values().size();
  parallel_for((b.cols() + kSolveStrip - 1) / kSolveStrip, cost, [&](size_t strip) {
    const size_t first = strip * kSolveStrip, count = std::min(kSolveStrip, b.cols() - first);
    const Matrix solved = solve_lower(lower, b.columns(first, count));
    for (size_t r = 0; r < b.rows(); ++r) std::ranges::copy(solved.row(r), &b(r, first));
  });
  return b;
}

void subtract_upper_gram(Matrix& a, const Matrix& b) {
  constexpr size_t kStrip = 48;  // narrow, since half of each diagonal tile is wasted
  const size_t strips = (b.cols() + kStrip - 1) / kStrip;
  std::vector<Matrix> parts(strips);
  for (size_t top = 0; top < b.rows(); top += kSide) {
    const size_t depth = std::min(kSide, b.rows() - top);
    for (size_t i = 0; i < strips; ++i) {
      parts[i] = Matrix(depth, std::min(kStrip, b.cols() - i * kStrip));
      for (size_t r = 0; r < depth; ++r)
        std::copy_n(b.row(top + r).data() + i * kStrip, parts[i].cols(), parts[i].row(r).data());
    }
    parallel_for(strips, kFlopNanoseconds * kStrip * depth * b.cols(), [&](size_t i) {
      const Matrix left = transpose(parts[i]);
      for (size_t j = i; j < strips; ++j) {
        const Matrix tile = left * parts[j];
        for (size_t r = 0; r < tile.rows(); ++r) {
          double* to = &a(i * kStrip + r, j * kStrip);
          const double* from = tile.row(r).data();
          for (size_t c = 0; c < tile.cols(); ++c) to[c] -= from[c];
        }
      }
    });
  }
}

}  // namespace retrodict::impl
