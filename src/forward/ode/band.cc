#include "forward/ode/band.h"

#include <algorithm>
#include <bitset>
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

/// Or each of the elements themselves, where there are few enough.
struct Dependence {
  static constexpr size_t kMostElements = 1024;
  std::bitset<kMostElements> elements;

  void include(const Dependence& other) { elements |= other.elements; }
};

template <class Set>
std::vector<Set> sets_of(Node node, const std::map<Node, std::vector<Set>>& known) {
  std::vector<Set> result(node.size());
  const auto of = [&](size_t k) -> const std::vector<Set>& { return known.at(node.argument(k)); };
  const size_t arguments = node.data().arguments.size();
  const bool by_positions =
      (node.op() == Op::gather || node.op() == Op::scatter) && node.argument(1).is_constant();
  if (is_elementwise(node.op())) {
    for (size_t k = 0; k < arguments; ++k) {
      const std::vector<Set>& part = of(k);
      for (size_t e = 0; e < result.size(); ++e) result[e].include(part[e % part.size()]);
    }
  } else if (by_positions) {
    const Vector& positions = node.argument(1).values();
    const std::vector<Set>& source = of(0);
    for (size_t k = 0; k < positions.size(); ++k) {
      const auto at = static_cast<size_t>(positions[k]);
      node.op() == Op::gather ? result[k].include(source[at]) : result[at].include(source[k]);
    }
  } else if (node.op() == Op::concatenate) {
    result.clear();
    for (size_t k = 0; k < arguments; ++k) append(result, of(k));
  } else if (node.op() == Op::matmul && node.argument(0).is_constant() && node.data().cols == 1) {
    const Vector& matrix = node.argument(0).values();
    const std::vector<Set>& source = of(1);
    for (size_t k = 0; k < matrix.size(); ++k) {
      if (matrix[k] != 0) result[k / source.size()].include(source[k % source.size()]);
    }
  } else {
    Set all;
    for (size_t k = 0; k < arguments; ++k) {
      for (const Set& part : of(k)) all.include(part);
    }
    result.assign(node.size(), all);
  }
  return result;
}

/// The set of each element of the rates, from that of each element of the states.
template <class Set>
std::vector<Set> sets_of_rates(const std::vector<Node>& states, const std::vector<Node>& rates,
                               const std::vector<Set>& own) {
  std::map<Node, std::vector<Set>> known;
  auto next = own.begin();
  for (const Node state : states) {
    known[state].assign(next, next + state.size());
    next += state.size();
  }
  for (const Node node : ancestors(rates)) {
    if (!known.contains(node)) known[node] = sets_of(node, known);
  }
  std::vector<Set> sets;
  for (const Node rate : rates) append(sets, known.at(rate));
  return sets;
}

std::vector<Indices> pattern_of(const JacobianBand& band) {
  constexpr size_t kWidestReach = 8;
  if (band.reach > kWidestReach) return {};
  const size_t size = band.order.size();
  std::vector<Indices> pattern(size);
  for (size_t place = 0; place < size; ++place) {
    Indices& row = pattern[band.order[place]];
    row.assign(band.order.begin() + (place - std::min(place, band.reach)),
               band.order.begin() + std::min(size, place + band.reach + 1));
    std::ranges::sort(row);
  }
  return pattern;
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
  std::vector<Reach> own(shares.size());
  for (size_t place = 0; place < own.size(); ++place) own[band.order[place]] = {place, place};

  auto diagonal = own.begin();
  for (Reach reach : sets_of_rates(states, rates, own)) {
    reach.include(*diagonal);
    band.reach = std::max({band.reach, diagonal->low - reach.low, reach.high - diagonal->high});
    ++diagonal;
  }
  return band;
}

std::vector<Indices> find_pattern(const std::vector<Node>& states, const std::vector<Node>& rates,
                                  const JacobianBand& band) {
  constexpr size_t kMostSets = 1 << 20;  // 128 MiB of them
  const size_t size = band.order.size();
  size_t sets = 0;
  for (const Node node : ancestors(rates)) sets += node.size();
  if (size > Dependence::kMostElements || sets > kMostSets) return pattern_of(band);
  std::vector<Dependence> own(size);
  for (size_t e = 0; e < size; ++e) own[e].elements.set(e);
  std::vector<Indices> pattern;
  for (const Dependence& dependence : sets_of_rates(states, rates, own)) {
    Indices& row = pattern.emplace_back();
    for (size_t e = 0; e < size; ++e) {
      if (dependence.elements[e]) row.push_back(e);
    }
  }
  return pattern;
}

}  // namespace retrodict::impl
