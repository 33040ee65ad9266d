#include "linalg/sparse_matrix.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

namespace retrodict::impl {
namespace {

template <class Items>
std::uint64_t hash_of_bytes(const Items& items) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(std::data(items)),
                                        std::size(items) * sizeof(*std::data(items))});
}

}  // namespace

std::uint64_t digest_of(std::initializer_list<std::uint64_t> words) { return hash_of_bytes(words); }

std::uint64_t digest_of(std::span<const double> numbers, std::uint64_t before) {
  return digest_of({hash_of_bytes(numbers), before});
}

SparsePattern SparsePattern::identity(size_t size) {
  SparsePattern pattern{size, Indices(size + 1), std::vector<std::uint32_t>(size)};
  std::iota(pattern.starts.begin(), pattern.starts.end(), 0);
  std::iota(pattern.columns.begin(), pattern.columns.end(), 0);
  return pattern;
}

Indices SparsePattern::entry_rows() const {
  Indices all(entries());
  for (size_t row = 0; row < rows(); ++row)
    std::fill(all.begin() + starts[row], all.begin() + starts[row + 1], row);
  return all;
}

std::uint64_t SparsePattern::digest() const {
  return digest_of({cols, hash_of_bytes(starts), hash_of_bytes(columns)});
}

Assembly assemble_pattern(size_t rows, size_t cols, const Indices& entry_rows,
                          const Indices& entry_columns) {
  Indices ends(rows + 1);
  for (const size_t row : entry_rows) ++ends[row + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Indices by_row(entry_rows.size());
  for (size_t e = 0; e < entry_rows.size(); ++e) by_row[ends[entry_rows[e]]++] = e;

  SparsePattern pattern{cols};
  pattern.starts.reserve(rows + 1);
  Indices places(entry_rows.size());
  for (size_t row = 0, first = 0; row < rows; first = ends[row++]) {
    const std::span<size_t> own = std::span(by_row).subspan(first, ends[row] - first);
    const auto column = [&](size_t e) { return entry_columns[e]; };
    if (!std::ranges::is_sorted(own, {}, column)) std::ranges::sort(own, {}, column);
    for (const size_t e : own) {
      if (pattern.entries() == pattern.starts.back() || pattern.columns.back() != entry_columns[e])
        pattern.columns.push_back(entry_columns[e]);
      places[e] = pattern.entries() - 1;
    }
    pattern.starts.push_back(pattern.entries());
  }
  return {std::make_shared<SparsePattern>(std::move(pattern)), std::move(places)};
}

SparseMatrix SparseMatrix::from_entries(size_t rows, size_t cols, const Indices& entry_rows,
                                        const Indices& entry_columns, const Vector& entry_values) {
  const Assembly assembly = assemble_pattern(rows, cols, entry_rows, entry_columns);
  SparseMatrix matrix{assembly.pattern, Vector(assembly.pattern->entries())};
  for (size_t e = 0; e < entry_values.size(); ++e)
    matrix.values[assembly.places[e]] += entry_values[e];
  return matrix;
}

std::uint64_t SparseMatrix::digest() const { return digest_of(values, pattern->digest()); }

SparseMatrix transpose(const SparseMatrix& a) {
  const SparsePattern& pattern = *a.pattern;
  return SparseMatrix::from_entries(pattern.cols, pattern.rows(),
                                    {pattern.columns.begin(), pattern.columns.end()},
                                    pattern.entry_rows(), a.values);
}

// Gustavson's product, a row at a time.
SparseMatrix lower_gram(const SparseMatrix& a, const Vector& scales) {
  const SparseMatrix turned = transpose(a);
  const SparsePattern &rows = *a.pattern, &columns = *turned.pattern;
  SparsePattern pattern{rows.cols};
  Vector values, sums(rows.cols);
  Indices last_seen(rows.cols, rows.cols);
  for (size_t i = 0; i < rows.cols; ++i) {
    for (size_t p = columns.starts[i]; p < columns.starts[i + 1]; ++p) {
      const size_t row = columns.columns[p];
      const double factor = turned.values[p] * scales[row] * scales[row];
      for (size_t q = rows.starts[row]; q < rows.starts[row + 1] && rows.columns[q] <= i; ++q) {
        const size_t j = rows.columns[q];
        if (std::exchange(last_seen[j], i) != i) pattern.columns.push_back(j);
        sums[j] += factor * a.values[q];
      }
    }
    const std::span<std::uint32_t> own = std::span(pattern.columns).subspan(pattern.starts.back());
    std::ranges::sort(own);
    for (const size_t j : own) values.push_back(std::exchange(sums[j], 0));
    pattern.starts.push_back(pattern.entries());
  }
  return {std::make_shared<SparsePattern>(std::move(pattern)), std::move(values)};
}

}  // namespace retrodict::impl
