#include "linalg/field/fronts.h"

#include <algorithm>
#include <cmath>

#include "linalg/field/dissection.h"

namespace retrodict::impl {
namespace {

/// Zeros that a front may hold so as to be wider: a share of its values, and a few in any case.
constexpr double kMostZeroShare = 0.15, kFreeZeros = 32;

Indices ranks_in(const Indices& order) {
  Indices ranks(order.size());
  for (size_t i = 0; i < order.size(); ++i) ranks[order[i]] = i;
  return ranks;
}

/// The elimination tree of an order, and the entries below the diagonal in each column of L.
struct Elimination {
  Indices order, parents, counts;
  double operations = 0;  ///< infinite if L is too large

  // Row i of L is the union of the paths from the entries of A's row up to i (Liu 1986).
  Elimination(const SparsePattern& graph, Indices given, size_t most_values)
      : order(std::move(given)), parents(order.size(), order.size()), counts(order.size()) {
    const Indices ranks = ranks_in(order);
    Indices seen(order.size(), order.size());
    for (size_t i = 0, values = 0; i < order.size() && operations == 0; ++i) {
      for (size_t p = graph.starts[order[i]]; p < graph.starts[order[i] + 1]; ++p) {
        for (size_t j = ranks[graph.columns[p]]; j < i && seen[j] != i; j = parents[j]) {
          seen[j] = i;
          parents[j] = std::min(parents[j], i);
          ++counts[j];
          ++values;
        }
      }
      if (values > most_values) operations = kInfinity;
    }
    for (const double count : counts) operations += count * count;
  }

  /// The same tree, with each subtree's columns consecutive.
  void postorder() {
    const size_t size = order.size();
    Indices sizes(size + 1, 1), ends(size + 1, size), places(size + 1, size);
    for (size_t j = 0; j < size; ++j) sizes[parents[j]] += sizes[j];
    for (size_t j = size; j-- > 0;) {
      places[j] = ends[j] = ends[parents[j]] - 1;
      ends[parents[j]] -= sizes[j];
    }
    const Elimination before = *this;
    for (size_t j = 0; j < size; ++j) {
      order[places[j]] = before.order[j];
      counts[places[j]] = before.counts[j];
      parents[places[j]] = places[before.parents[j]];
    }
  }
};

SparsePattern graph_of(size_t size, const CholeskyPattern::Entries& entries) {
  Indices rows, columns;
  for (const auto& [i, j] : entries) {
    rows.insert(rows.end(), {i, j});
    columns.insert(columns.end(), {j, i});
  }
  return *assemble_pattern(size, size, rows, columns).pattern;
}

/// Joins each column to the one before where it is that one's parent, and adds few zeros.
std::vector<Front> fronts_of(const Elimination& tree) {
  std::vector<Front> fronts;
  double filled = 0;
  for (size_t j = 0; j < tree.order.size(); ++j) {
    const double width = j == 0 ? 0 : fronts.back().width + 1;
    const double stored = width * (tree.counts[j] + (width - 1) / 2);
    filled += tree.counts[j];
    if (j == 0 || tree.parents[j - 1] != j ||
        stored - filled > kMostZeroShare * stored + kFreeZeros) {
      fronts.push_back({.first = j});
      filled = tree.counts[j];
    }
    ++fronts.back().width;
  }
  return fronts;
}

/// Finds a front's rows, and turns its entries' and its children's rows into places among them.
void lay_rows(Front& front, std::vector<Front>& fronts, Indices& places) {
  const size_t end = front.first + front.width;
  const auto take = [&](size_t row) {
    if (row < end || (places[row] < front.below.size() && front.below[places[row]] == row)) return;
    places[row] = front.below.size();
    front.below.push_back(row);
  };
  for (const Front::Entry& entry : front.entries) take(entry.row);
  for (const size_t child : front.children) std::ranges::for_each(fronts[child].below, take);
  std::ranges::sort(front.below);
  for (size_t k = 0; k < front.width; ++k) places[front.first + k] = k;
  for (size_t k = 0; k < front.below.size(); ++k) places[front.below[k]] = front.width + k;
  for (Front::Entry& entry : front.entries) entry.row = places[entry.row];
  for (const size_t child : front.children)
    fronts[child].in_parent = pick(places, fronts[child].below);
}

}  // namespace

std::shared_ptr<const FrontTree> FrontTree::analyse(size_t size,
                                                    const CholeskyPattern::Entries& entries,
                                                    size_t most_values) {
  const SparsePattern graph = graph_of(size, entries);
  Elimination best(graph, fill_reducing_order(size, entries), most_values);
  if (Elimination other(graph, dissection_order(graph), most_values);
      other.operations < best.operations)
    best = std::move(other);
  if (best.operations == kInfinity) return nullptr;
  best.postorder();

  auto tree = std::make_shared<FrontTree>(FrontTree{best.order, fronts_of(best)});
  std::vector<Front>& fronts = tree->fronts;
  const Indices ranks = ranks_in(best.order);
  Indices owners, places(size), heights(fronts.size());
  for (size_t f = 0; f < fronts.size(); ++f) owners.insert(owners.end(), fronts[f].width, f);
  for (std::uint32_t e = 0; e < entries.size(); ++e) {
    const auto [column, row] = std::minmax(ranks[entries[e].first], ranks[entries[e].second]);
    Front& front = fronts[owners[column]];
    front.entries.push_back(
        {e, static_cast<std::uint32_t>(column - front.first), static_cast<std::uint32_t>(row)});
  }
  for (size_t f = 0; f < fronts.size(); ++f) {
    Front& front = fronts[f];
    lay_rows(front, fronts, places);
    if (heights[f] == tree->levels.size()) tree->levels.emplace_back();
    tree->levels[heights[f]].push_back(f);
    tree->values += front.width * (front.width + front.below.size());
    if (front.below.empty()) continue;
    const size_t parent = owners[front.below[0]];
    fronts[parent].children.push_back(f);
    heights[parent] = std::max(heights[parent], heights[f] + 1);
  }
  tree->nanoseconds = 0.06 * best.operations + 8.0 * tree->values + 500.0 * fronts.size();
  return tree;
}

}  // namespace retrodict::impl
