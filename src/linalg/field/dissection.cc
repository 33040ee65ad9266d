#include "linalg/field/dissection.h"

#include <algorithm>
#include <numeric>

namespace retrodict::impl {
namespace {

constexpr size_t kLargestLeaf = 24;
/// Under a square stencil only a search from the middle of a side has a straight level at half way.
constexpr size_t kSourcesTried = 6, kLeastForMoreSources = 500;

class Dissection {
 public:
  explicit Dissection(const SparsePattern& graph) : graph_(graph), marks_(graph.cols) {}

  Indices run() {
    Indices all(graph_.cols);
    std::iota(all.begin(), all.end(), 0);
    for (waiting_ = {all}; !waiting_.empty();) {
      const Indices part = std::move(waiting_.back());
      waiting_.pop_back();
      split(part);
    }
    std::ranges::reverse(order_);
    return order_;
  }

 private:
  struct Levels {
    Indices nodes, starts{0};
    size_t best = 0;          ///< the level that cuts best
    double cost = kInfinity;  ///< its size over the product of the sizes on either side
  };

  void mark(const Indices& part) {
    ++mark_;
    for (const size_t node : part) marks_[node] = mark_;
  }

  /// Among the marked nodes, which it unmarks.
  Levels search(size_t source) {
    Levels found{{source}};
    marks_[source] = 0;
    for (size_t k = 0; k < found.nodes.size(); ++k) {
      if (k == found.starts.back()) found.starts.push_back(found.nodes.size());
      const size_t node = found.nodes[k];
      for (size_t p = graph_.starts[node]; p < graph_.starts[node + 1]; ++p) {
        if (marks_[graph_.columns[p]] != mark_) continue;
        marks_[graph_.columns[p]] = 0;
        found.nodes.push_back(graph_.columns[p]);
      }
    }
    for (size_t level = 1; level + 2 < found.starts.size(); ++level) {
      const double first = found.starts[level], last = found.starts[level + 1];
      const double cost = (last - first) / (first * (found.nodes.size() - last));
      if (!(cost < found.cost)) continue;
      found.cost = cost;
      found.best = level;
    }
    return found;
  }

  void split(const Indices& part) {
    if (part.size() <= kLargestLeaf) return append(order_, part);
    mark(part);
    Levels first = search(part[0]);
    if (first.nodes.size() < part.size()) {
      waiting_.push_back(std::move(first.nodes));
      for (const size_t node : part) {
        if (marks_[node] == mark_) waiting_.push_back(search(node).nodes);
      }
      return;
    }
    Levels best = first;
    const size_t rim = first.starts[first.starts.size() - 2];
    const size_t tries = part.size() < kLeastForMoreSources ? 2 : kSourcesTried;
    for (size_t k = 0; k < std::min(tries, part.size() - rim); ++k) {
      mark(part);
      Levels other = search(first.nodes[part.size() - 1 - k * (part.size() - rim) / tries]);
      if (other.cost < best.cost) best = std::move(other);
    }
    if (best.best == 0) return append(order_, part);
    cut(best);
  }

  /// Nodes of the level that touch nothing beyond it need not be in the separator.
  void cut(const Levels& levels) {
    const auto first = levels.nodes.begin() + levels.starts[levels.best];
    const auto last = levels.nodes.begin() + levels.starts[levels.best + 1];
    Indices before(levels.nodes.begin(), first), beyond(last, levels.nodes.end());
    mark(beyond);
    for (const size_t node : std::span(first, last)) {
      const bool touches = std::any_of(graph_.columns.begin() + graph_.starts[node],
                                       graph_.columns.begin() + graph_.starts[node + 1],
                                       [&](size_t other) { return marks_[other] == mark_; });
      (touches ? order_ : before).push_back(node);
    }
    waiting_.push_back(std::move(before));
    waiting_.push_back(std::move(beyond));
  }

  const SparsePattern& graph_;
  Indices marks_, order_;  ///< the order is backwards until the end
  size_t mark_ = 0;
  std::vector<Indices> waiting_;
};

}  // namespace

Indices dissection_order(const SparsePattern& graph) { return Dissection(graph).run(); }

}  // namespace retrodict::impl
