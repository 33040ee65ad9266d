#include "forward/ode/band.h"

#include <algorithm>
#include <numeric>

namespace retrodict::impl {
namespace {

/// The places, in the band's order, between which lie all that a value depends on.
struct Reach {
  size_t low = std::numeric_limits<size_t>::max(), high = 0;

  void include(const Reach& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};
using Reaches = std::vector<Reach>;

Reaches reaches_of(Node node, std::map<Node, Reaches>& known) {
  Reaches result(node.size());
  const auto of = [&](size_t k) -> const Reaches& { return known.at(node.argument(k)); };
  const size_t arguments = node.data().arguments.size();
  const bool by_positions =
      (node.op() == Op::gather || node.op() == Op::scatter) && node.argument(1).is_constant();
  if (is_elementwise(node.op())) {
    for (size_t k = 0; k < arguments; ++k) {
      const Reaches& part = of(k);
      for (size_t e = 0; e < result.size(); ++e) result[e].include(part[e % part.size()]);
    }
  } else if (by_positions) {
    const Vector& positions = node.argument(1).values();
    const Reaches& source = of(0);
    for (size_t k = 0; k < positions.size(); ++k) {
      const auto at = static_cast<size_t>(positions[k]);
      node.op() == Op::gather ? result[k].include(source[at]) : result[at].include(source[k]);
    }
  } else if (node.op() == Op::concatenate) {
    result.clear();
    for (size_t k = 0; k < arguments; ++k) append(result, of(k));
  } else if (node.op() == Op::matmul && node.argument(0).is_constant() && node.data().cols == 1) {
    const Vector& matrix = node.argument(0).values();
    const Reaches& source = of(1);
    for (size_t k = 0; k < matrix.size(); ++k) {
      if (matrix[k] != 0) result[k / source.size()].include(source[k % source.size()]);
    }
  } else {
    Reach all;
    for (size_t k = 0; k < arguments; ++k) {
      for (const Reach& part : of(k)) all.include(part);
    }
    result.assign(node.size(), all);
  }
  return result;
}

}  // namespace

JacobianBand find_band(const std::vector<Node>& states, const std::vector<Node>& rates) {
  // Vector states lie on the same grid as a rule, so they are interleaved.
  Vector shares;
  for (const Node state : states) {
    for (size_t e = 0; e < state.size(); ++e) shares.push_back((e + 0.5) / state.size());
  }
  JacobianBand band{Indices(shares.size())};
  std::iota(band.order.begin(), band.order.end(), 0);
  std::ranges::stable_sort(band.order, {}, [&](size_t e) { return shares[e]; });
  Reaches own(shares.size());
  for (size_t place = 0; place < own.size(); ++place) own[band.order[place]] = {place, place};

  std::map<Node, Reaches> known;
  auto next = own.begin();
  for (const Node state : states) {
    known[state].assign(next, next + state.size());
    next += state.size();
  }
  for (const Node node : ancestors(rates)) {
    if (!known.contains(node)) known[node] = reaches_of(node, known);
  }
  next = own.begin();
  for (const Node rate : rates) {
    for (Reach reach : known.at(rate)) {
      const Reach diagonal = *next++;
      reach.include(diagonal);
      band.reach = std::max({band.reach, diagonal.low - reach.low, reach.high - diagonal.high});
    }
  }
  return band;
}

}  // namespace retrodict::impl
