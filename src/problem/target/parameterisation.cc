#include "problem/target/parameterisation.h"

#include "distributions/special.h"

namespace retrodict::impl {
namespace {

Node without_bounds(const Distribution& prior, Node x) {
  if (prior.lower && prior.upper) return log(x - prior.lower) - log(prior.upper - x);
  if (prior.lower) return log(x - prior.lower);
  return prior.upper ? log(prior.upper - x) : x;
}

Node within_bounds(const Distribution& prior, Node v) {
  if (prior.lower && prior.upper) return prior.lower + (prior.upper - prior.lower) * inv_logit(v);
  if (prior.lower) return prior.lower + exp(v);
  return prior.upper ? prior.upper - exp(v) : v;
}

Node log_stretch_of_bounds(const Distribution& prior, Node v) {
  if (prior.lower && prior.upper) {
    return total(log(prior.upper - prior.lower), v.size()) + sum(v - 2 * softplus(v));
  }
  return prior.lower || prior.upper ? sum(v) : v.graph().constant(0);
}

/// An affine map between a block of coordinates and its offset from the prior's location.
struct BlockMap {
  std::function<Node(Node)> to_offset, from_offset;
  Node log_stretch;
  std::function<Node(Node)> to_white;  ///< for a joint prior: L⁻¹ offset, from the block
};

BlockMap elementwise_map(const Distribution& prior, size_t size, const DataPull* data) {
  Graph& graph = prior.scale.graph();
  Node spread = prior.scale;
  Node shift = graph.constant(0);
  if (data != nullptr) {
    const Node precision = graph.constant(data->precision);
    spread = prior.scale / sqrt(1 + precision * square(prior.scale));
    shift = square(spread) * (graph.constant(data->pull) - precision * prior.location);
  }
  return {[=](Node u) { return shift + spread * u; },
          [=](Node offset) { return (offset - shift) / spread; }, total(log(spread), size)};
}

/// With prior covariance L Lᵀ and B Bᵀ = I + Lᵀ H L, the white vector is B⁻ᵀ (u + B⁻¹ Lᵀ (b − H
/// m)).
BlockMap joint_map(const Distribution& prior, size_t n, const DataPull* data) {
  const Node factor = prior.factor;
  Graph& graph = factor.graph();
  BlockMap map{.from_offset = [=](Node offset) { return solve_lower(factor, offset, n); },
               .log_stretch = sum(log(diagonal(factor, n))),
               .to_white = [](Node u) { return u; }};
  if (data != nullptr) {
    const Node precision = graph.constant(data->precision);
    const Node upper = transpose(factor, n, n);
    const Node root = cholesky(graph.constant(Matrix::identity(n).values()) +
                                   matmul(upper, matmul(precision, factor, n, n, n), n, n, n),
                               n);
    const Node pull =
        graph.constant(data->pull) - matmul(precision, spread(prior.location, n), n, n, 1);
    const Node shift = solve_lower(root, matmul(upper, pull, n, n, 1), n);
    map.to_white = [=](Node u) { return solve_lower(root, u + shift, n, true); };
    map.from_offset = [=](Node offset) {
      return matmul(transpose(root, n, n), solve_lower(factor, offset, n), n, n, 1) - shift;
    };
    map.log_stretch = map.log_stretch - sum(log(diagonal(root, n)));
  }
  map.to_offset = [=, white = map.to_white](Node u) { return matmul(factor, white(u), n, n, 1); };
  return map;
}

/// An improper prior has no draws. These scatter about the user's start, to begin searches from.
Node scattered(const Parameter& parameter, Node normal) {
  const Distribution& prior = parameter.prior;
  if (parameter.start.empty()) return within_bounds(prior, normal);
  const Node start = without_bounds(prior, normal.graph().constant(parameter.start));
  return within_bounds(
      prior, start + (prior.lower || prior.upper ? normal : select(start, abs(start), 1) * normal));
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
    : model_(model), inverses_(model.parameters.size()) {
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
  const Node free_x = without_bounds(prior, x);
  Node free_u = u;
  Inverse inverse{free_x, zero};
  // Pieces of the density that are known exactly in coordinates, where rounding x would lose them.
  std::vector<std::pair<Node, Node>> exact;
  if (choice.standardises && (prior.factor || has_random_location_or_scale(parameter))) {
    const auto known = choice.pulls.find(index);
    const DataPull* data = known == choice.pulls.end() ? nullptr : &known->second;
    const BlockMap map = (prior.factor ? joint_map : elementwise_map)(prior, x.size(), data);
    const Node offset = map.to_offset(u);
    free_u = prior.location + offset;
    inverse = {map.from_offset(free_x - prior.location), map.log_stretch};
    exact = {{free_x - prior.location, offset}, {prior.location - free_x, -offset}};
    if (prior.factor) exact.emplace_back(prior.residual(x), -map.to_white(u));
  }
  if (prior.lower && prior.upper) {
    if (prior.lower.is(0)) exact.emplace_back(log(x), log(prior.upper) - softplus(-free_u));
    if (prior.upper.is(1)) exact.emplace_back(log1p(-x), log1p(-prior.lower) - softplus(free_u));
  }
  exact.emplace_back(x, within_bounds(prior, free_u));
  const Node log_stretch =
      at_point({inverse.log_jacobian + log_stretch_of_bounds(prior, free_u)})[0];
  for (const auto& [piece, value] : exact) replacements_[piece] = at_point({value})[0];
  inverse.log_jacobian = inverse.log_jacobian + log_stretch_of_bounds(prior, free_x);
  inverses_[index] = inverse;
  return log_stretch;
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
    const Node draw = prior.proper() ? prior.quantile(normal_tails(z)) : scattered(parameter, z);
    values[x] = substitute({draw}, values)[0];
    if (prior.log_quantile) {
      const auto [log_x, log_rest] = prior.log_quantile(normal_tails(z));
      const std::vector<Node> logs = substitute({log_x, log_rest}, values);
      values[log(x)] = logs[0];
      values[log(1 - x)] = logs[1];
    }
    if (prior.factor) values[solve_lower(prior.factor, x - prior.location, x.size())] = z;
  }
  return coordinates_at(values);
}

Node Parameterisation::to_normal() const {
  std::vector<Node> scores;
  for (const Parameter& parameter : model_.parameters) {
    const Distribution& prior = parameter.prior;
    const Node x = parameter.value.node;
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
