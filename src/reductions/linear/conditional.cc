#include "reductions/linear/conditional.h"

#include <algorithm>

#include "core/linalg.h"
#include "formula/derivatives.h"
#include "formula/tape.h"
#include "problem/penalty.h"

namespace retrodict::impl {
namespace {

bool depends_only_on(Node node, Node input) {
  return std::ranges::all_of(ancestors({node}),
                             [&](Node other) { return other.op() != Op::input || other == input; });
}

}  // namespace

LinearConditional::LinearConditional(const Model& model, const Indices& linear)
    : log_joint(model.log_likelihood),
      graph_(model.graph()),
      size_(linear.size()),
      direction_(model.build->input("[linear]", size_)) {
  std::vector<const Parameter*> chosen;
  size_t first = 0;
  for (const Parameter& parameter : model.parameters) {
    if (std::ranges::binary_search(linear, first)) {
      chosen.push_back(&parameter);
      parameters.push_back(parameter.value.node);
    }
    first += parameter.value.size();
  }
  for (const Parameter* parameter : chosen) {
    const Node x = parameter->value.node;
    for (const Node term : parameter->prior.log_density(x))
      log_joint = log_joint + total(term, x.size());
    add_block(parameter->prior, x);
  }
  for (const Observation& observation : model.observations) {
    if (observation.values && depends_on(observation.log_likelihood, parameters))
      add_block(observation.law, observation.values);
  }
  Node own;
  for (const Node term : penalty_terms(model)) {
    Node& part = depends_on(term, parameters) ? own : other_penalty;
    part = part ? part + term : term;
  }
  if (own) add_penalty(own);
}

void LinearConditional::add_penalty(Node term) {
  log_joint = log_joint - term;
  const Node origin = graph_.constant(Vector(size_));
  const Node slope = concatenate(gradient(term, parameters));
  penalty_gradient_ = at(slope, origin);
  penalty_bend_ =
      spread(at(push_forward({slope}, parameters, split(direction_))[0], origin), size_);
}

Node LinearConditional::penalty_hessian() const {
  const Matrix units = Matrix::identity(size_);
  if (depends_only_on(penalty_bend_, direction_))
    return graph_.constant(Tape({direction_}, {penalty_bend_})({&units})[0].values());
  std::vector<Node> rows;
  rows.reserve(size_);
  for (size_t j = 0; j < size_; ++j)
    rows.push_back(
        substitute({penalty_bend_}, {{direction_, graph_.constant(units.column(j))}})[0]);
  return concatenate(rows);
}

std::vector<Node> LinearConditional::split(Node values) const {
  std::vector<Node> parts;
  size_t first = 0;
  for (const Node parameter : parameters) {
    parts.push_back(slice(values, first, parameter.size()));
    first += parameter.size();
  }
  return parts;
}

Node LinearConditional::at(Node node, Node values) const {
  std::map<Node, Node> replacements;
  const std::vector<Node> parts = split(values);
  for (size_t k = 0; k < parts.size(); ++k) replacements[parameters[k]] = parts[k];
  return substitute({node}, replacements)[0];
}

void LinearConditional::add_block(const Distribution& law, Node value) {
  const auto slope_of = [&](Node node) {
    return push_forward({node}, parameters, split(direction_))[0];
  };
  Block block{law.residual(value)};
  // A shared random scale comes out of the product, which may then be worked out once.
  if (law.scale && law.scale.size() == 1 && !law.scale.is_constant()) block.scale = law.scale;
  block.slope =
      slope_of(block.scale ? spread(law.location - value, block.residual.size()) : block.residual);
  block.constant = depends_only_on(block.slope, direction_);
  blocks_.push_back(block);
}

double LinearConditional::operations() const {
  const double size = size_;
  double count = 0;
  bool varies = false;
  for (const Block& block : blocks_) {
    varies = varies || block.scale || !block.constant;
    // A node for each pair of columns, whose fixed cost is like that of some more rows.
    if (!block.constant) count += size * size * (block.residual.size() + 1000);
  }
  if (penalty_bend_ && !depends_only_on(penalty_bend_, direction_)) {
    varies = true;
    for (const Node node : ancestors({penalty_bend_}))
      count += node.is_constant() ? 0 : size * node.size();
  }
  return varies ? count + size * size * size : 0;
}

Node LinearConditional::gram(const Block& block) const {
  const Matrix units = Matrix::identity(size_);
  if (block.constant) {
    const Matrix design = Tape({direction_}, {block.slope})({&units})[0];
    return graph_.constant(impl::gram(design).values());
  }
  std::vector<Node> columns, entries;
  for (size_t j = 0; j < size_; ++j) {
    columns.push_back(
        substitute({block.slope}, {{direction_, graph_.constant(units.column(j))}})[0]);
  }
  for (size_t i = 0; i < size_; ++i) {
    for (size_t j = 0; j < size_; ++j)
      entries.push_back(sum(columns[std::min(i, j)] * columns[std::max(i, j)]));
  }
  return concatenate(entries);
}

Node LinearConditional::precision_factor() const {
  Node precision = penalty_bend_ ? penalty_hessian() : graph_.constant(0);
  for (const Block& block : blocks_)
    precision = precision + (block.scale ? gram(block) * (1 / square(block.scale)) : gram(block));
  return cholesky(precision, size_);
}

Node LinearConditional::mean(Node factor) const {
  std::vector<Node> residuals;
  for (const Block& block : blocks_) residuals.push_back(block.residual);
  Node slope =
      at(concatenate(pull_back(residuals, residuals, parameters)), graph_.constant(Vector(size_)));
  if (penalty_gradient_) slope = slope + penalty_gradient_;
  return -solve_lower(factor, solve_lower(factor, slope, size_), size_, true);
}

}  // namespace retrodict::impl
