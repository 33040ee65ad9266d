#include "problem/field/field_quantities.h"

#include <algorithm>

#include "core/limits.h"
#include "formula/derivatives.h"
#include "formula/sparse.h"
#include "problem/target/structure.h"

namespace retrodict::impl {
namespace {

/// Their covariance is decomposed for each value of the other parameters.
constexpr size_t kMostFunctionals = 500;

/// The largest parts of `output` that are affine in the field.
std::vector<Node> affine_parts(Node output, Node field) {
  std::set<Node> parts, seen;
  for (std::vector<Node> waiting{output}; !waiting.empty();) {
    const Node node = waiting.back();
    waiting.pop_back();
    if (!seen.insert(node).second || !depends_on(node, {field})) continue;
    if (is_affine(node, field)) {
      parts.insert(node);
    } else {
      append(waiting, node.arguments());
    }
  }
  return {parts.begin(), parts.end()};
}

}  // namespace

bool FieldQuantities::includes(const Model& whole, Node field, const NamedValue& derived) {
  return depends_on(derived.second.node, {field, whole.forward ? whole.forward->outputs : field});
}

FieldQuantities::FieldQuantities(const Model& whole, const Model& others, Node field) {
  std::vector<Node> nodes;
  for (const NamedValue& derived : whole.derived) {
    if (!includes(whole, field, derived)) continue;
    const Node node = derived.second.node;
    (node == field ? reshaped : values).push_back(derived);
    if (node != field) nodes.push_back(node);
  }
  if (nodes.empty()) return;
  const Node all = concatenate(nodes);
  const Node outputs =
      whole.forward ? whole.forward->outputs : whole.build->input("[no outputs]", 1);
  size = all.size();
  needs_outputs = depends_on(all, {outputs});
  direct_.emplace(others, needs_outputs ? std::vector{field, outputs} : std::vector{field},
                  std::vector{all});
  if (!needs_outputs) find_functionals(others, field, all);
}

void FieldQuantities::find_functionals(const Model& others, Node field, Node all) {
  const std::vector<Node> parts = affine_parts(all, field);
  size_t count = 0;
  for (const Node part : parts) count += part.size();
  if (count > kMostFunctionals) return;
  const Node joined = concatenate(parts),
             along = others.build->input("[along field]", field.size());
  const std::optional<SparseNode> map =
      sparse_jacobian(push_forward({joined}, {field}, {along})[0], along, kMaxElements);
  if (!map) return;
  pattern_ = map->pattern;
  functionals_.emplace(others, std::vector{field},
                       std::vector{map->factor * map->scaled_values(), joined});
  const Node given = others.graph().input(count);
  std::map<Node, Node> slices;
  size_t first = 0;
  for (const Node part : parts) {
    slices[part] = slice(given, first, part.size());
    first += part.size();
  }
  from_functionals_.emplace(others, std::vector{given}, substitute({all}, slices));
}

Matrix FieldQuantities::at(const Vector& theta, const Matrix& fields, const Matrix& outputs) const {
  if (!direct_) return {fields.rows(), 0};
  return std::move(
      (needs_outputs ? (*direct_)(theta, {&fields, &outputs}) : (*direct_)(theta, {&fields}))[0]);
}

FieldQuantities::Functionals FieldQuantities::functionals(const Vector& theta,
                                                          const Vector& field) const {
  const Matrix point = as_row(field);
  std::vector<Matrix> parts = (*functionals_)(theta, {&point});
  return {{{pattern_, std::move(parts[0].values())}, Vector(pattern_->rows(), 1.0)},
          std::move(parts[1].values())};
}

Matrix FieldQuantities::at_functionals(const Vector& theta, const Matrix& functionals) const {
  return std::move((*from_functionals_)(theta, {&functionals})[0]);
}

}  // namespace retrodict::impl
