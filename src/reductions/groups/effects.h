#pragma once

#include "formula/tape.h"
#include "problem/target/parameterisation.h"
#include "reductions/groups/hierarchy.h"

namespace retrodict::impl::groups {

/// A model as a function of the shared parameters' values and the effects' coordinates. Those are
/// unbounded and non-centred, so a spread may go to 0. Whoever uses it holds the graph's mutex.
class EffectGraph {
 public:
  EffectGraph(const Model& full, const Hierarchy& hierarchy);

  /// A function of the model's parameters, as one of `shared` and `point`.
  Node at_inputs(Node node) const;
  /// A forward model, with its inputs likewise; null where there is none.
  const ForwardPart* forward() const { return forward_ ? &*forward_ : nullptr; }

  const std::shared_ptr<Model> effects;  ///< with those parameters alone
  const Parameterisation chart;
  Node shared, point;  ///< inputs; the first has one element even if there is no such parameter
  Node values, log_likelihood, log_joint;
  Node from_normal;  ///< a draw of the coordinates from their prior, with `point` for its scores

 private:
  std::map<Node, Node> shared_parts_;
  std::optional<ForwardPart> forward_;
};

/// `count` columns of the shared parameters, as EffectGraph::shared takes them.
Matrix shared_columns(const Vector& shared, size_t count);

}  // namespace retrodict::impl::groups
