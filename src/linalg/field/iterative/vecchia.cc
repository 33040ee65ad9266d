#include "linalg/field/iterative/vecchia.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

/// One datum in `kThinning` goes on to the next coarser level, and the rest of a cell are a group.
constexpr size_t kCell = 64, kThinning = 4;
/// The nearest earlier data, and the nearest beyond those on the next coarser level. On an image,
/// that leaves less variance in the log determinant than near ones alone would.
constexpr size_t kNear = 224, kFar = 112;
/// Even where all their groups come later, so many cells hold enough coarser data.
constexpr size_t kCellsSearched = 40;
constexpr size_t kMembers = kNear + kFar + kCell - kCell / kThinning;

struct Box {
  Vector low, high;

  Box(const Matrix& places, std::span<const size_t> some)
      : low(places.rows(), kInfinity), high(places.rows(), -kInfinity) {
    for (size_t d = 0; d < places.rows(); ++d) {
      for (const size_t i : some) {
        low[d] = std::min(low[d], places(d, i));
        high[d] = std::max(high[d], places(d, i));
      }
    }
  }

  /// The squares of the gap to another and of that between their centres, which breaks ties.
  template <class Low, class High>
  std::pair<double, double> distance(Low other_low, High other_high) const {
    double gap = 0, between = 0;
    for (size_t d = 0; d < low.size(); ++d) {
      const double above = other_low(d) - high[d], below = low[d] - other_high(d);
      gap += std::pow(std::max({above, below, 0.0}), 2);
      between += std::pow(above - below, 2);
    }
    return {gap, between};
  }
};

/// The order of a k-d tree whose nodes begin at multiples of powers of two.
void order_in_space(const Matrix& places, std::span<size_t> some) {
  if (some.size() < 2) return;
  const Box box(places, some);
  const Vector widths = box.high - box.low;
  const size_t axis = std::ranges::max_element(widths) - widths.begin();
  const size_t next = (axis + 1) % places.rows(), half = std::bit_floor(some.size() - 1);
  std::ranges::nth_element(some, some.begin() + half, {}, [&](size_t i) {
    return std::tuple{places(axis, i), places(next, i), i};
  });
  order_in_space(places, some.first(half));
  order_in_space(places, some.subspan(half));
}

using Ranked = std::vector<std::pair<std::pair<double, double>, size_t>>;

Indices nearest_of(Ranked ranked, size_t most) {
  const size_t count = std::min(most, ranked.size());
  std::ranges::nth_element(ranked, ranked.begin() + count);
  std::sort(ranked.begin(), ranked.begin() + count);
  Indices nearest(count);
  for (size_t k = 0; k < count; ++k) nearest[k] = ranked[k].second;
  return nearest;
}

VecchiaGroup group_in(size_t cell, const std::vector<Box>& cells, const Indices& level,
                      const Matrix& places) {
  const Box& box = cells[cell];
  Ranked others;
  for (size_t c = 0; c < cells.size(); ++c) {
    others.emplace_back(box.distance([&](size_t d) { return cells[c].low[d]; },
                                     [&](size_t d) { return cells[c].high[d]; }),
                        c);
  }
  Ranked earlier;  // by their places in the level
  for (const size_t c : nearest_of(std::move(others), kCellsSearched)) {
    const size_t end = std::min((c + 1) * kCell, level.size());
    for (size_t k = c * kCell; k < end; k += c < cell ? 1 : kThinning) {
      const auto place = [&](size_t d) { return places(d, level[k]); };
      earlier.emplace_back(box.distance(place, place), k);
    }
  }
  VecchiaGroup group;
  for (const size_t k : nearest_of(std::move(earlier), kCell * kCellsSearched)) {
    const size_t taken = group.members.size();
    if (taken < kNear || (k % kThinning == 0 && taken < kNear + kFar))
      group.members.push_back(level[k]);
  }
  for (size_t k = cell * kCell; k < std::min((cell + 1) * kCell, level.size()); ++k) {
    if (k % kThinning == 0) continue;
    group.members.push_back(level[k]);
    ++group.own;
  }
  return group;
}

}  // namespace

VecchiaGroups vecchia_groups(const Matrix& places) {
  Indices level(places.cols());
  std::iota(level.begin(), level.end(), 0);
  order_in_space(places, level);
  VecchiaGroups groups;
  while (level.size() > kMembers) {
    std::vector<Box> cells;
    for (size_t k = 0; k < level.size(); k += kCell)
      cells.emplace_back(places, std::span(level).subspan(k, std::min(kCell, level.size() - k)));
    const size_t before = groups.size();
    groups.resize(before + cells.size());
    parallel_for(cells.size(), 1e5, [&](size_t cell) {
      groups[before + cell] = group_in(cell, cells, level, places);
    });
    for (size_t k = 0; k < level.size(); k += kThinning) level[k / kThinning] = level[k];
    level.resize((level.size() + kThinning - 1) / kThinning);
  }
  groups.push_back({level, level.size()});
  std::erase_if(groups, [](const VecchiaGroup& group) { return group.own == 0; });
  return groups;
}

// With L Lᵀ for S among a group's members, its rows of G are the last rows of L⁻¹.
std::optional<VecchiaFactor> VecchiaFactor::of(std::shared_ptr<const VecchiaGroups> groups,
                                               const Block& block) {
  VecchiaFactor factor;
  factor.groups_ = std::move(groups);
  factor.weights_.resize(factor.groups_->size());
  std::atomic<bool> definite = true;
  parallel_for(factor.weights_.size(), factor.making_nanoseconds() / factor.weights_.size(),
               [&](size_t g) {
                 const auto& [members, own] = (*factor.groups_)[g];
                 Matrix lower = block(members), units(members.size(), own);
                 for (size_t i = 0; i < members.size(); ++i) lower(i, i) += 1;
                 for (size_t k = 0; k < own; ++k) units(members.size() - own + k, k) = 1;
                 if (!blocked_cholesky(lower)) definite = false;
                 if (definite) factor.weights_[g] = blocked_solve(lower, std::move(units), true);
               });
  return definite ? std::optional(std::move(factor)) : std::nullopt;
}

double VecchiaFactor::log_determinant() const {
  double total = 0;
  for (const Matrix& weights : weights_)
    total -= 2 * log_diagonal(weights.row_block(weights.rows() - weights.cols(), weights.cols()));
  return total;
}

Matrix VecchiaFactor::apply_to_columns(const Matrix& columns, bool transposed) const {
  Matrix result(columns.rows(), columns.cols());
  for (size_t g = 0; g < weights_.size(); ++g) {
    const std::span<const size_t> members = (*groups_)[g].members;
    const std::span<const size_t> own = members.last((*groups_)[g].own);
    const std::span<const size_t> from = transposed ? own : members,
                                  to = transposed ? members : own;
    Matrix taken(from.size(), columns.cols()), given(to.size(), columns.cols());
    for (size_t k = 0; k < from.size(); ++k) {
      for (size_t c = 0; c < taken.cols(); ++c) taken(k, c) = columns(from[k], c);
    }
    const MatrixView weights = weights_[g];
    blas::gemm(1, transposed ? weights : weights.transposed(), taken, given);
    for (size_t k = 0; k < to.size(); ++k) {
      for (size_t c = 0; c < given.cols(); ++c) result(to[k], c) += given(k, c);
    }
  }
  return result;
}

Matrix VecchiaFactor::apply(const Matrix& data, bool transposed) const {
  constexpr size_t kStrip = 8;  // rows that share one pass through G
  Matrix result(data.rows(), data.cols());
  parallel_for((data.rows() + kStrip - 1) / kStrip, kStrip * nanoseconds(), [&](size_t strip) {
    const size_t first = strip * kStrip, count = std::min(kStrip, data.rows() - first);
    const Matrix rows =
        transpose(apply_to_columns(transpose(data.row_block(first, count)), transposed));
    std::ranges::copy(rows.values(), result.row(first).data());
  });
  return result;
}

double VecchiaFactor::making_nanoseconds() const {
  return kBlockedFlopNanoseconds * kMembers * kMembers * kMembers * groups_->size();
}

double VecchiaFactor::nanoseconds() const {
  return 3 * kBlockedFlopNanoseconds * kMembers * kCell * groups_->size();
}

}  // namespace retrodict::impl
