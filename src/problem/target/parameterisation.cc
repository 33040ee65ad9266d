#include "problem/target/parameterisation.h"

#include "distributions/constraint.h"
#include "distributions/rows.h"
#include "distributions/special.h"
#include "problem/target/block_map.h"

namespace retrodict::impl {
namespace {

/// An improper prior has no draws. These scatter about the user's start, to begin searches from.
Node scattered(const Parameter& parameter, Node normal) {
  const Distribution& prior = parameter.prior;
  if (parameter.start.empty()) return within_bounds(prior, normal);
  const Node start = without_bounds(prior, normal.graph().constant(parameter.start));
  return within_bounds(
      prior, start + (prior.lower || prior.upper ? normal : select(start, abs(start), 1) * normal));
}

/// The coordinates about which those of an improper constrained prior scatter.
Node constrained_start(const Parameter& parameter) {
  Graph& graph = parameter.value.node.graph();
  if (parameter.start.empty()) return graph.constant(0);
  const Node start = parameter.prior.constraint->coordinates(graph.constant(parameter.start));
  return select(less(abs(start), kInfinity), start, 0);  // a tie has no coordinate
}

/// Adds a constrained parameter at some normal scores to `values`, which hold its hyperparameters.
void add_constrained_draw(const Parameter& parameter, Node scores, std::map<Node, Node>& values) {
  const Constraint& constraint = *parameter.prior.constraint;
  const Node x = parameter.value.node;
  const Node u = substitute({constraint.from_normal ? constraint.from_normal(scores)
                                                    : constrained_start(parameter) + scores},
                            values)[0];
  for (const auto& [piece, value] : constraint.image(x, u).pieces)
    values[piece] = substitute({value}, values)[0];
  values[constraint.coordinates(x)] = u;
}

Node joined(const std::vector<Node>& parts, Graph& graph) {
  return parts.empty() ? graph.constant(0) : concatenate(parts);
}

}  // namespace

bool has_random_location_or_scale(const Parameter& parameter) {
  const Distribution& prior = parameter.prior;
  const Node stretch = prior.factor ? prior.factor : prior.scale;
  return prior.location && !(prior.location.is_constant() && stretch.is_constant());
}

Parameterisation::Parameterisation(const Model& model, const ParameterisationChoice& choice)
    : model_(model),
      own_parameters_(choice.variant.own_parameters),
      inverses_(model.parameters.size()) {
  Graph& graph = model.graph();
  point = model.build->input("[point]", std::max<size_t>(1, model.dimension()));
  const std::map<Node, Node> parts = model.parameters_from(point);
  for (const Node node : model.parameter_nodes()) blocks.push_back(parts.at(node));

  log_jacobian = graph.constant(0);
  Node density = graph.constant(0);
  for (const size_t index : model.order) {
    log_jacobian = log_jacobian + place(index, choice);
    const Parameter& parameter = model.parameters[index];
    const Node x = parameter.value.node;
    Terms terms = choice.variant.with_prior ? parameter.prior.log_density(x) : Terms{};
    if (choice.variant.own_parameters) append(terms, support_terms(parameter.prior, x));
    for (const Node term : terms) density = density + total(term, x.size());
  }
  parameters = joined(at_point(model.parameter_nodes()), graph);
  log_prior = at_point({density})[0];
  if (choice.with_jacobian) log_prior = log_prior + log_jacobian;
}

Node Parameterisation::place(size_t index, const ParameterisationChoice& choice) {
  const Parameter& parameter = model_.parameters[index];
  const Distribution& prior = parameter.prior;
  const Node x = parameter.value.node;
  const Node u = blocks[index];
  const Node zero = x.graph().constant(0);
  if (choice.variant.own_parameters) {
    replacements_[x] = u;
    inverses_[index] = {x, zero};
    return zero;
  }
  if (prior.constraint) return place_constrained(index);
  const Node free_x = without_bounds(prior, x);
  Node free_u = u;
  Inverse inverse{free_x, zero};
  Pieces exact;
  if (choice.standardises && (prior.factor || has_random_location_or_scale(parameter))) {
    const auto known = choice.pulls.find(index);
    const DataPull* data = known == choice.pulls.end() ? nullptr : &known->second;
    const BlockMap map = block_map(prior, x.size(), data);
    const Node offset = map.to_offset(u);
    free_u = prior.location + offset;
    inverse = {map.from_offset(free_x - prior.location), map.log_stretch};
    exact = {{free_x - prior.location, offset}, {prior.location - free_x, -offset}};
    if (prior.factor) exact.emplace_back(prior.residual(x), -map.to_white(u));
  }
  append(exact, pieces_within_bounds(prior, x, free_u));
  const Node log_stretch =
      at_point({inverse.log_jacobian + log_stretch_of_bounds(prior, free_u)})[0];
  for (const auto& [piece, value] : exact) replacements_[piece] = at_point({value})[0];
  inverse.log_jacobian = inverse.log_jacobian + log_stretch_of_bounds(prior, free_x);
  inverses_[index] = inverse;
  return log_stretch;
}

Node Parameterisation::place_constrained(size_t index) {
  const Parameter& parameter = model_.parameters[index];
  const Constraint& constraint = *parameter.prior.constraint;
  const Node x = parameter.value.node;
  const Node coordinates = constraint.coordinates(x);
  inverses_[index] = {coordinates, constraint.image(x, coordinates).log_stretch};
  const Constraint::Image image = constraint.image(x, blocks[index]);
  for (const auto& [piece, value] : image.pieces) replacements_[piece] = at_point({value})[0];
  return at_point({image.log_stretch})[0];
}

std::vector<Node> Parameterisation::at_point(const std::vector<Node>& nodes) const {
  return substitute(nodes, replacements_);
}

Node Parameterisation::coordinates_at(const std::map<Node, Node>& values) const {
  std::vector<Node> parts;
  parts.reserve(inverses_.size());
  for (const Inverse& inverse : inverses_) parts.push_back(inverse.block);
  return joined(substitute(parts, values), model_.graph());
}

std::vector<Node> Parameterisation::from_parameters(Node values) const {
  const std::map<Node, Node> parts = model_.parameters_from(values);
  Node log_stretch = model_.graph().constant(0);
  for (const Inverse& inverse : inverses_) log_stretch = log_stretch + inverse.log_jacobian;
  return {coordinates_at(parts), substitute({log_stretch}, parts)[0]};
}

Node Parameterisation::from_normal(Node normals) const {
  const std::map<Node, Node> scores = model_.parameters_from(normals);
  std::map<Node, Node> values;
  for (const size_t index : model_.order) {
    const Parameter& parameter = model_.parameters[index];
    const Distribution& prior = parameter.prior;
    const Node x = parameter.value.node;
    const Node z = scores.at(x);
    if (prior.constraint) {
      add_constrained_draw(parameter, z, values);
      continue;
    }
    const Node draw = prior.proper() ? prior.quantile(normal_tails(z)) : scattered(parameter, z);
    values[x] = substitute({draw}, values)[0];
    if (prior.log_quantile) {
      const auto [log_x, log_rest] = prior.log_quantile(normal_tails(z));
      const std::vector<Node> logs = substitute({log_x, log_rest}, values);
      values[log(x)] = logs[0];
      values[log(1 - x)] = logs[1];
    }
    if (prior.factor)
      values[whiten_rows(prior.factor, {x - prior.location, x.size() / prior.rows})] = z;
  }
  return coordinates_at(values);
}

Node Parameterisation::to_normal() const {
  std::vector<Node> scores;
  for (size_t index = 0; index < model_.parameters.size(); ++index) {
    const Parameter& parameter = model_.parameters[index];
    const Distribution& prior = parameter.prior;
    const Node x = parameter.value.node;
    if (prior.constraint) {
      const Node u = own_parameters_ ? prior.constraint->coordinates(x) : blocks[index];
      scores.push_back(prior.proper() ? prior.constraint->to_normal(x, u)
                                      : u - constrained_start(parameter));
      continue;
    }
    if (prior.proper()) {
      scores.push_back(prior.factor ? -prior.residual(x) : normal_score(prior.tails(x)));
      continue;
    }
    const auto free_at = [&](double z) {
      return without_bounds(prior, scattered(parameter, x.graph().constant(z)));
    };
    scores.push_back((without_bounds(prior, x) - free_at(0)) / (free_at(1) - free_at(0)));
  }
  return joined(at_point(scores), model_.graph());
}

}  // namespace retrodict::impl
