#pragma once

// Which effects each element of a graph depends on.

#include <unordered_map>

#include "formula/graph.h"
#include "forward/forward_model.h"
#include "reductions/groups/policy.h"

namespace retrodict::impl {
struct ForwardPart;
}

namespace retrodict::impl::groups {

/// One addend of a log density: factor × Σ values. The factor is a scalar, free of the effects.
struct Addend {
  Node factor, values;
};

class Dependence {
 public:
  /// Names a set of effects.
  using Set = std::uint32_t;
  static constexpr Set kNone = 0, kMany = 1;  ///< no effect; more than kMostCoupled

  /// The effects are the elements of `sources`, in order.
  Dependence(const std::vector<Node>& sources, const ForwardPart* forward);

  size_t effects() const { return effects_; }
  /// A set for each element; empty if the node depends on no effect.
  const std::vector<Set>& of(Node node);
  /// In rising order. Not for kMany.
  const std::vector<std::uint32_t>& members(Set set) const { return members_[set]; }

  /// Splits a scalar at its sums. What depends on no effect goes into `common`.
  std::vector<Addend> addends(Node scalar, Node& common);

 private:
  Set join(Set a, Set b);
  Set join_all(const std::vector<Node>& nodes);
  Set at(Node node, size_t element) const;
  std::vector<Set> propagate(Node node);
  std::vector<Set> through_positions(Node node);
  std::vector<Set> through_product(Node node);
  std::vector<Set> through_solve(Node node);
  std::vector<Set> through_loop(Node node);
  std::vector<Set> through_forward_model();

  const ForwardPart* forward_;
  size_t effects_ = 0;
  std::vector<std::vector<std::uint32_t>> members_{{}, {}};
  std::unordered_map<std::uint64_t, Set> joins_;
  std::map<Node, std::vector<Set>> sets_;
};

/// Numbers the sets of effects that addends tie together, from 0, by their first members. Empty if
/// an addend depends on too many.
Indices connected_groups(Dependence& dependence, const std::vector<Addend>& addends);

}  // namespace retrodict::impl::groups
