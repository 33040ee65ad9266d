#include "linalg/sparse_cholesky.h"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

/// A dense operation is some 25 times quicker than a sparse one, and a column's work grows as the
/// square of its entries. So the dense block begins at the first column that is a fifth full.
constexpr double kDenseShare = 0.2, kSparseNanoseconds = 1, kDenseNanoseconds = 0.04;
constexpr size_t kLeastDense = 48;

void subtract_multiple(std::span<double> from, double factor, std::span<const double> row) {
  for (size_t c = 0; c < from.size(); ++c) from[c] -= factor * row[c];
}

}  // namespace

Indices fill_reducing_order(size_t size, const CholeskyPattern::Entries& entries) {
  std::vector<Eigen::Triplet<double>> triplets;
  triplets.reserve(entries.size() + size);
  for (const auto& [i, j] : entries) triplets.emplace_back(i, j, 1.0);
  for (size_t i = 0; i < size; ++i) triplets.emplace_back(i, i, 1.0);
  Eigen::SparseMatrix<double> matrix(size, size);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  Eigen::AMDOrdering<int>::PermutationType permutation;
  Eigen::AMDOrdering<int>()(matrix, permutation);
  return {permutation.indices().begin(), permutation.indices().end()};
}

std::shared_ptr<const CholeskyPattern> CholeskyPattern::analyse(size_t size, const Entries& entries,
                                                                size_t most_values,
                                                                const Indices& order) {
  auto found = in_order(fill_reducing_order(size, entries), entries, most_values);
  auto given = order.empty() ? nullptr : in_order(order, entries, most_values);
  return given && (!found || given->nanoseconds() < found->nanoseconds()) ? given : found;
}

std::shared_ptr<const CholeskyPattern> CholeskyPattern::in_order(Indices order,
                                                                 const Entries& entries,
                                                                 size_t most_values) {
  const size_t size = order.size();
  auto pattern = std::make_shared<CholeskyPattern>();
  pattern->order_ = std::move(order);
  std::vector<std::uint32_t> rank(size);
  for (size_t i = 0; i < size; ++i) rank[pattern->order_[i]] = i;
  std::vector<std::vector<std::uint32_t>> below(size);
  for (const auto& [i, j] : entries) {
    if (i != j) below[std::min(rank[i], rank[j])].push_back(std::max(rank[i], rank[j]));
  }
  if (!pattern->find_columns(std::move(below), most_values)) return nullptr;

  const size_t sparse = pattern->sparse();
  const auto rows = pattern->rows_.begin();
  pattern->places_.reserve(entries.size());
  for (const auto& [i, j] : entries) {
    const auto [column, row] = std::minmax(rank[i], rank[j]);
    pattern->places_.push_back(column < sparse
                                   ? std::lower_bound(rows + pattern->starts_[column],
                                                      rows + pattern->starts_[column + 1], row) -
                                         rows
                                   : pattern->rows_.size() + (row - sparse) * pattern->dense() +
                                         (column - sparse));
  }
  return pattern;
}

// A column hands its pattern on to its parent in the elimination tree, which is its first row.
bool CholeskyPattern::find_columns(std::vector<std::vector<std::uint32_t>> below,
                                   size_t most_values) {
  for (size_t j = 0; j < size(); ++j) {
    std::vector<std::uint32_t> column = std::move(below[j]);
    std::ranges::sort(column);
    column.erase(std::ranges::unique(column).begin(), column.end());
    if (size() - j >= kLeastDense && column.size() >= kDenseShare * (size() - j)) break;
    rows_.push_back(j);
    append(rows_, column);
    starts_.push_back(rows_.size());
    if (rows_.size() > most_values) return false;
    if (column.empty()) continue;
    below[column[0]].insert(below[column[0]].end(), column.begin() + 1, column.end());
  }
  return values() <= most_values;
}

double CholeskyPattern::nanoseconds() const {
  double operations = places_.size() + values();
  for (size_t j = 0; j < sparse(); ++j)
    operations += 0.5 * std::pow(starts_[j + 1] - starts_[j], 2);
  return kSparseNanoseconds * operations + kDenseNanoseconds * std::pow(dense(), 3) / 3;
}

std::optional<SparseCholesky> SparseCholesky::factorise(
    std::shared_ptr<const CholeskyPattern> pattern, const Vector& values) {
  assert(values.size() == pattern->places_.size());
  SparseCholesky factor;
  const size_t stored = pattern->rows_.size();
  factor.sparse_.resize(stored);
  Matrix rest(pattern->dense(), pattern->dense());
  for (size_t e = 0; e < values.size(); ++e) {
    const size_t place = pattern->places_[e];
    (place < stored ? factor.sparse_[place] : rest.data()[place - stored]) += values[e];
  }
  factor.pattern_ = std::move(pattern);
  if (!factor.eliminate_sparse(rest)) return std::nullopt;
  if (rest.empty()) return factor;
  if (!blocked_cholesky(rest)) return std::nullopt;
  factor.dense_ = std::move(rest);
  return factor;
}

// Left-looking (George and Liu 1981): a finished column waits in the list of the next column that
// it updates. `rest` becomes the lower triangle of the Schur complement.
bool SparseCholesky::eliminate_sparse(Matrix& rest) {
  const Indices& starts = pattern_->starts_;
  const std::vector<std::uint32_t>& rows = pattern_->rows_;
  const size_t sparse = pattern_->sparse();
  Vector work(pattern_->size());
  Indices first(sparse, sparse), next(sparse), cursor(starts);
  const auto move_on = [&](size_t k) {
    if (++cursor[k] == starts[k + 1] || rows[cursor[k]] >= sparse) return;
    next[k] = std::exchange(first[rows[cursor[k]]], k);
  };
  for (size_t j = 0; j < sparse; ++j) {
    for (size_t p = starts[j]; p < starts[j + 1]; ++p) work[rows[p]] = sparse_[p];
    for (size_t k = first[j]; k < sparse;) {
      const double factor = sparse_[cursor[k]];
      for (size_t p = cursor[k]; p < starts[k + 1]; ++p) work[rows[p]] -= factor * sparse_[p];
      move_on(std::exchange(k, next[k]));
    }
    if (!(work[j] > 0 && work[j] < kInfinity)) return false;
    const double pivot = std::sqrt(work[j]);
    for (size_t p = starts[j]; p < starts[j + 1]; ++p) sparse_[p] = work[rows[p]] / pivot;
    move_on(j);
  }
  for (size_t k = 0; k < sparse; ++k) {
    for (size_t p = cursor[k]; p < starts[k + 1]; ++p) {
      const std::span<double> row = rest.row(rows[p] - sparse);
      for (size_t q = cursor[k]; q <= p; ++q) row[rows[q] - sparse] -= sparse_[p] * sparse_[q];
    }
  }
  return true;
}

double SparseCholesky::log_diagonal() const {
  double total = impl::log_diagonal(dense_);
  for (size_t j = 0; j < pattern_->sparse(); ++j) total += std::log(sparse_[pattern_->starts_[j]]);
  return total;
}

Matrix SparseCholesky::solve_lower(const Matrix& b) const {
  const CholeskyPattern& pattern = *pattern_;
  Matrix x(b.rows(), b.cols());
  for (size_t i = 0; i < b.rows(); ++i)
    std::ranges::copy(b.row(pattern.order_[i]), x.row(i).data());
  for (size_t j = 0; j < pattern.sparse(); ++j) {
    for (double& value : x.row(j)) value /= sparse_[pattern.starts_[j]];
    for (size_t p = pattern.starts_[j] + 1; p < pattern.starts_[j + 1]; ++p)
      subtract_multiple(x.row(pattern.rows_[p]), sparse_[p], x.row(j));
  }
  if (dense_.empty()) return x;
  const Matrix tail = impl::solve_lower(dense_, x.row_block(pattern.sparse(), pattern.dense()));
  std::ranges::copy(tail.values(), x.row(pattern.sparse()).data());
  return x;
}

Matrix SparseCholesky::solve_lower_transposed(Matrix z) const {
  const CholeskyPattern& pattern = *pattern_;
  if (!dense_.empty()) {
    const Matrix tail =
        impl::solve_lower_transposed(dense_, z.row_block(pattern.sparse(), pattern.dense()));
    std::ranges::copy(tail.values(), z.row(pattern.sparse()).data());
  }
  for (size_t j = pattern.sparse(); j-- > 0;) {
    for (size_t p = pattern.starts_[j] + 1; p < pattern.starts_[j + 1]; ++p)
      subtract_multiple(z.row(j), sparse_[p], z.row(pattern.rows_[p]));
    for (double& value : z.row(j)) value /= sparse_[pattern.starts_[j]];
  }
  Matrix x(z.rows(), z.cols());
  for (size_t i = 0; i < z.rows(); ++i)
    std::ranges::copy(z.row(i), x.row(pattern.order_[i]).data());
  return x;
}

}  // namespace retrodict::impl
