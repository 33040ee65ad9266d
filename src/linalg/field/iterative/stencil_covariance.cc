#include "linalg/field/iterative/stencil_covariance.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "core/parallel.h"
#include "linalg/field/circulant.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostTabulated = 30'000'000;
/// A table pays where a stencil has a row for so many of its values.
constexpr size_t kValuesPerRow = 6000;

/// Without its last 12 bits, in which the rows of a blur that a formula gave may differ.
double rounded(double value) {
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + 0x800) >> 12 << 12);
}

Vector kernel_at_lags(const FieldLayout& layout, const Kernel& kernel, const Extents& lags) {
  const auto lag = [&](size_t axis, size_t index) {
    return (index - (lags[axis] - 1) / 2.0) * layout.spacing[axis];
  };
  Matrix line(layout.dimensions(), lags[0]);
  for (size_t i = 0; i < lags[0]; ++i) line(0, i) = lag(0, i);
  Vector table(volume_of(lags));
  parallel_for(lags[1] * lags[2], kCovarianceNanoseconds * lags[0], [&](size_t k) {
    Vector point(layout.dimensions());
    for (size_t d = 1; d < point.size(); ++d) point[d] = lag(d, d == 1 ? k % lags[1] : k / lags[1]);
    kernel.add_covariances(point, line, 1, std::span(table).subspan(k * lags[0], lags[0]));
  });
  table[table.size() / 2] += kernel.nugget;
  return table;
}

}  // namespace

bool StencilCovariance::suits(const FieldLayout& layout, const Kernel& kernel) {
  if (layout.grid.empty() || kernel.nugget == 0) return !layout.grid.empty();
  std::vector<std::uint32_t> cells = layout.cells;
  std::ranges::sort(cells);
  return std::ranges::adjacent_find(cells) == cells.end();
}

StencilCovariance::StencilCovariance(const FieldLayout& layout, const Kernel& kernel,
                                     const SparseMatrix& map)
    : map_(map), starts_(map.pattern->starts), anchors_(map.pattern->rows()) {
  const Extents grid = extents_of(layout);
  const Extents lags{2 * grid[0] - 1, 2 * grid[1] - 1, 2 * grid[2] - 1};
  kernel_ = kernel_at_lags(layout, kernel, lags);
  for (size_t i = 0; i < anchors_.size(); ++i) {
    for (size_t p = starts_[i]; p < starts_[i + 1]; ++p) {
      const size_t cell = layout.cells[map.pattern->columns[p]], line = cell / grid[0];
      const auto place = static_cast<int>(cell % grid[0] +
                                          lags[0] * (line % grid[1] + lags[1] * (line / grid[1])));
      if (p == starts_[i]) anchors_[i] = place;
      offsets_.push_back(place - anchors_[i]);
    }
  }
  tabulate_stencils();
}

void StencilCovariance::tabulate_stencils() {
  std::unordered_map<std::uint64_t, size_t> known;
  std::vector<Indices> alike;
  Vector stencil;
  for (size_t i = 0; i < anchors_.size(); ++i) {
    stencil.clear();
    for (size_t p = starts_[i]; p < starts_[i + 1]; ++p)
      stencil.insert(stencil.end(), {1.0 * offsets_[p], rounded(map_.values[p])});
    const auto [found, is_new] = known.try_emplace(digest_of(stencil), alike.size());
    if (is_new) alike.emplace_back();
    alike[found->second].push_back(i);
  }
  std::ranges::stable_sort(alike, std::greater(), &Indices::size);
  size_t count = 1;
  while (count < alike.size() && count * kernel_.size() < kMostTabulated &&
         alike[count].size() * kValuesPerRow > kernel_.size())
    ++count;
  once_.resize(count);
  stencils_.assign(anchors_.size(), count);
  parallel_for(count, 1.0 * kernel_.size(), [&](size_t k) {
    once_[k] = convolved(kernel_, alike[k][0], -1);
    for (const size_t row : alike[k]) stencils_[row] = k;
  });
  twice_ = convolved(once_[0], alike[0][0], 1);
}

// A lag that runs off the table, or on to its next line, lies between no two cells of the grid.
Vector StencilCovariance::convolved(const Vector& table, size_t row, int sign) const {
  const auto size = static_cast<int>(table.size());
  Vector result(table.size());
  for (size_t p = starts_[row]; p < starts_[row + 1]; ++p) {
    const int shift = sign * offsets_[p], end = std::min(size, size - shift);
    const double value = map_.values[p];
    for (int t = std::max(0, -shift); t < end; ++t) result[t] += value * table[t + shift];
  }
  return result;
}

double StencilCovariance::weighted_sum(const double* at, size_t row) const {
  double total = 0;
  for (size_t p = starts_[row]; p < starts_[row + 1]; ++p)
    total += map_.values[p] * at[offsets_[p]];
  return total;
}

double StencilCovariance::operator()(size_t i, size_t j) const {
  if (stencils_[i] > stencils_[j]) std::swap(i, j);
  const int lag = static_cast<int>(kernel_.size() / 2) + anchors_[j] - anchors_[i];
  if (stencils_[j] == 0) return twice_[lag];
  if (stencils_[i] < once_.size()) return weighted_sum(&once_[stencils_[i]][lag], j);
  double total = 0;
  for (size_t p = starts_[i]; p < starts_[i + 1]; ++p)
    total += map_.values[p] * weighted_sum(&kernel_[lag - offsets_[p]], j);
  return total;
}

double StencilCovariance::nanoseconds() const {
  double total = 0;
  for (size_t i = 0; i < stencils_.size(); ++i) {
    const double entries = starts_[i + 1] - starts_[i];
    total += stencils_[i] == 0 ? 1 : stencils_[i] < once_.size() ? entries : entries * entries;
  }
  return total / stencils_.size();
}

}  // namespace retrodict::impl
