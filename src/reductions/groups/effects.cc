#include "reductions/groups/effects.h"

#include "problem/submodel.h"

namespace retrodict::impl::groups {

EffectGraph::EffectGraph(const Model& full, const Hierarchy& hierarchy)
    : effects(model_without(full, hierarchy.shared)),
      chart(*effects, {}),
      shared(full.build->input("[shared]", std::max<size_t>(1, hierarchy.shared_elements.size()))),
      point(chart.point),
      forward_(full.forward) {
  size_t first = 0;
  for (const Node node : hierarchy.shared) {
    shared_parts_[node] = slice(shared, first, node.size());
    first += node.size();
  }
  values = at_inputs(chart.parameters);
  log_likelihood = at_inputs(full.log_likelihood);
  log_joint = log_likelihood + at_inputs(chart.log_prior);
  from_normal = substitute({chart.from_normal(point)}, shared_parts_)[0];
  if (forward_) forward_->inputs = at_inputs(forward_->inputs);
}

Node EffectGraph::at_inputs(Node node) const {
  return substitute(chart.at_point({node}), shared_parts_)[0];
}

Matrix shared_columns(const Vector& shared, size_t count) {
  return shared.empty() ? Matrix(1, count) : Matrix::repeat(shared, count);
}

}  // namespace retrodict::impl::groups
