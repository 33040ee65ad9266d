#include "forward/ode/elimination.h"

#include <algorithm>
#include <set>

namespace retrodict::impl {
namespace {

/// The part of a matrix that is still to be eliminated, without its diagonal.
class ActiveMatrix {
 public:
  explicit ActiveMatrix(const std::vector<Indices>& pattern)
      : filled(pattern), rows_(pattern.size()), columns_(pattern.size()) {
    for (size_t r = 0; r < pattern.size(); ++r) {
      for (const size_t c : pattern[r]) add(r, c);
    }
    for (size_t k = 0; k < pattern.size(); ++k) queue_.insert(key(k));
  }

  /// The products that the next pivot costs, and its element.
  std::pair<size_t, size_t> cheapest() const { return *queue_.begin(); }

  void eliminate(size_t pivot) {
    std::set<size_t> neighbours = rows_[pivot];
    neighbours.insert(columns_[pivot].begin(), columns_[pivot].end());
    queue_.erase(key(pivot));
    for (const size_t k : neighbours) queue_.erase(key(k));
    for (const size_t c : rows_[pivot]) columns_[c].erase(pivot);
    for (const size_t r : columns_[pivot]) {
      rows_[r].erase(pivot);
      for (const size_t c : rows_[pivot]) {
        if (add(r, c)) filled[r].push_back(c);
      }
    }
    for (const size_t k : neighbours) queue_.insert(key(k));
  }

  std::vector<Indices> filled;  ///< the whole pattern, with the fill so far

 private:
  bool add(size_t r, size_t c) {
    return r != c && rows_[r].insert(c).second && columns_[c].insert(r).second;
  }
  std::pair<size_t, size_t> key(size_t k) const {
    return {rows_[k].size() * columns_[k].size(), k};
  }

  std::vector<std::set<size_t>> rows_, columns_;
  std::set<std::pair<size_t, size_t>> queue_;
};

void list_entries(const std::vector<Indices>& filled, Elimination& plan) {
  Indices place(filled.size());
  for (size_t r = 0; r < filled.size(); ++r) place[plan.order[r]] = r;
  plan.row_starts = {0};
  for (size_t r = 0; r < filled.size(); ++r) {
    std::set<size_t> columns{r};
    for (const size_t element : filled[plan.order[r]]) columns.insert(place[element]);
    for (const size_t c : columns) {
      if (c == r) plan.diagonals.push_back(plan.entries());
      plan.columns.push_back(c);
    }
    plan.row_starts.push_back(plan.entries());
  }
}

/// Doolittle's form: entry (r, c) loses L(r, k) U(k, c) for each k below both.
void list_products(Elimination& plan) {
  std::vector<Elimination::List> products(plan.entries());
  Indices entry_at(plan.order.size());
  for (size_t r = 0; r < plan.order.size(); ++r) {
    for (size_t e = plan.row_starts[r]; e < plan.row_starts[r + 1]; ++e)
      entry_at[plan.columns[e]] = e;
    for (std::uint32_t lower = plan.row_starts[r]; lower < plan.diagonals[r]; ++lower) {
      const size_t k = plan.columns[lower];
      for (std::uint32_t upper = plan.diagonals[k] + 1; upper < plan.row_starts[k + 1]; ++upper)
        append(products[entry_at[plan.columns[upper]]], {lower, upper});
    }
  }
  plan.product_starts = {0};
  for (const Elimination::List& pairs : products) {
    append(plan.products, pairs);
    plan.product_starts.push_back(plan.products.size());
  }
}

}  // namespace

std::optional<Elimination> plan_elimination(const std::vector<Indices>& pattern,
                                            size_t most_products) {
  Elimination plan;
  ActiveMatrix active(pattern);
  for (size_t products = 0; plan.order.size() < pattern.size();) {
    const auto [cost, pivot] = active.cheapest();
    products += cost;
    if (products > most_products) return std::nullopt;
    active.eliminate(pivot);
    plan.order.push_back(pivot);
  }
  list_entries(active.filled, plan);
  list_products(plan);
  return plan;
}

Indices colour_columns(const std::vector<Indices>& pattern) {
  const size_t size = pattern.size();
  std::vector<Indices> rows_of(size);
  for (size_t r = 0; r < size; ++r) {
    for (const size_t c : pattern[r]) rows_of[c].push_back(r);
  }
  Indices colours(size, size), barred_for(size + 1, size);
  for (size_t c = 0; c < size; ++c) {
    for (const size_t r : rows_of[c]) {
      for (const size_t other : pattern[r]) barred_for[colours[other]] = c;
    }
    for (colours[c] = 0; barred_for[colours[c]] == c;) ++colours[c];
  }
  return colours;
}

}  // namespace retrodict::impl
