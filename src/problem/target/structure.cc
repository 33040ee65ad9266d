#include "problem/target/structure.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/linalg.h"
#include "distributions/constraint.h"
#include "formula/loops/loop.h"
#include "problem/penalty.h"
#include "problem/target/information.h"
#include "problem/target/likelihood_bound.h"

namespace retrodict::impl {
namespace {

template <class Predicate>
Indices elements_where(const Model& model, Predicate holds) {
  Indices found;
  size_t position = 0;
  for (const Parameter& parameter : model.parameters) {
    const bool chosen = holds(parameter);
    for (size_t i = 0; i < parameter.value.size(); ++i, ++position) {
      if (chosen) found.push_back(position);
    }
  }
  return found;
}

Indices elements_under(const Model& model, const std::vector<Node>& outputs) {
  const std::vector<Node> nodes = ancestors(outputs);
  return elements_where(model, [&](const Parameter& parameter) {
    return std::binary_search(nodes.begin(), nodes.end(), parameter.value.node);
  });
}

std::vector<Indices> increasing_runs(const Model& model) {
  std::vector<Indices> runs;
  for (const Parameter& parameter : model.parameters) {
    const size_t length = parameter.prior.constraint ? parameter.prior.constraint->increasing : 0;
    if (length == 0) continue;
    const Indices all = elements_under(model, {parameter.value.node});
    for (auto first = all.begin(); first != all.end(); first += length)
      runs.emplace_back(first, first + length);
  }
  return runs;
}

/// The polynomial degree of a node, given its arguments'; 3 stands for anything not quadratic.
int degree_of(Node node, const std::vector<int>& degrees) {
  const int most = degrees.empty() ? 0 : std::ranges::max(degrees);
  switch (node.op()) {
    case Op::add:
    case Op::subtract:
    case Op::negate:
    case Op::sum:
    case Op::cumsum:
    case Op::concatenate:
      return most;
    case Op::multiply:
    case Op::times:
    case Op::dot:
    case Op::matmul:
      return std::min(degrees[0] + degrees[1], 3);
    case Op::divide:
    case Op::gather:
    case Op::scatter:
      return degrees[1] > 0 ? 3 : most;
    case Op::select:
    case Op::solve:
    case Op::solve_transposed:
      return degrees[0] > 0 ? 3 : most;
    default:
      return most > 0 ? 3 : 0;
  }
}

/// Takes normal parameters, the longest first, for as long as all stay jointly linear.
Indices linear_parameters(const Model& model, const std::vector<Node>& log_priors) {
  std::vector<const Parameter*> normal;
  for (const Parameter& parameter : model.parameters) {
    if (parameter.prior.residual && !parameter.prior.lower && !parameter.prior.upper)
      normal.push_back(&parameter);
  }
  if (normal.empty()) return {};
  std::ranges::stable_sort(normal, std::greater(),
                           [](const Parameter* one) { return one->value.size(); });

  std::vector<Node> affine, unmoved;  // what each must be, whichever parameters are taken
  if (model.extra_log_density) unmoved.push_back(model.extra_log_density);
  if (model.forward) unmoved.push_back(model.forward->inputs);
  for (const Observation& observation : model.observations) {
    if (!observation.values) continue;
    // A lognormal's residual is affine too, but its scale does not come out of the product.
    const bool gaussian =
        observation.law.residual && !observation.law.lower && !observation.law.upper;
    (gaussian ? affine : unmoved)
        .push_back(gaussian ? observation.law.residual(observation.values)
                            : observation.log_likelihood);
  }
  std::set<Node> taken;
  const auto is_linear = [&] {
    std::vector<Node> must_be_affine = affine, must_not_move = unmoved;
    for (size_t k = 0; k < model.parameters.size(); ++k) {
      const Parameter& parameter = model.parameters[k];
      const Node x = parameter.value.node;
      (taken.contains(x) ? must_be_affine : must_not_move)
          .push_back(taken.contains(x) ? parameter.prior.residual(x) : log_priors[k]);
    }
    std::vector<Node> all = must_be_affine;
    append(all, must_not_move);
    if (model.penalty) all.push_back(model.penalty);
    const std::vector<Node> nodes = ancestors(all);
    std::vector<int> degree(nodes.back().id() + 1), given;
    for (const Node node : nodes) {
      given.clear();
      for (const std::uint32_t id : node.data().arguments) given.push_back(degree[id]);
      degree[node.id()] = taken.contains(node) ? 1 : degree_of(node, given);
    }
    if (model.penalty && degree[model.penalty.id()] > 2) return false;
    return std::ranges::all_of(must_be_affine, [&](Node node) { return degree[node.id()] < 2; }) &&
           std::ranges::all_of(must_not_move, [&](Node node) { return degree[node.id()] == 0; });
  };
  // A hyperparameter can be taken only with all that depend on it, so those that need it go first.
  for (bool grew = true; grew;) {
    grew = false;
    for (const Parameter* parameter : normal) {
      if (!taken.insert(parameter->value.node).second) continue;
      if (is_linear()) {
        grew = true;
      } else {
        taken.erase(parameter->value.node);
      }
    }
  }
  return elements_where(
      model, [&](const Parameter& parameter) { return taken.contains(parameter.value.node); });
}

/// The parameters under these operations in what the user wrote; densities have steps of their own.
Indices passing_through(const Model& model, std::initializer_list<Op> operations) {
  std::vector<Node> written{model.extra_log_density, model.penalty};
  if (model.forward) written.push_back(model.forward->inputs);
  for (const Observation& observation : model.observations)
    append(written, {observation.law.centre, observation.law.location, observation.law.scale});
  std::erase(written, Node());
  std::vector<Node> nodes = ancestors(written);
  std::erase_if(nodes, [&](Node node) { return !performs(node, operations); });
  return elements_under(model, nodes);
}

/// The size of a column's values, and of their range.
Vector scales_of(const Vector& values) {
  Vector finite = values;
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  if (finite.empty()) return {};
  const auto [low, high] = std::ranges::minmax(finite);
  return {norm(finite) / std::sqrt(finite.size()), (high - low) / 2};
}

Vector data_magnitudes(const Model& model) {
  Vector magnitudes{1};
  for (const Observation& observation : model.observations) {
    if (!observation.values) continue;
    const Vector observed = scales_of(observation.values.values());
    append(magnitudes, observed);
    for (const Datum* datum : observation.inputs) {
      for (const double input : scales_of(datum->column.numbers))
        append(magnitudes, {input, 1 / input});
      if (const Vector input = scales_of(datum->column.numbers); !input.empty())
        magnitudes.push_back(observed[1] / input[1]);
    }
  }
  std::erase_if(magnitudes, [](double size) { return !std::isnormal(size); });
  return magnitudes;
}

}  // namespace

bool is_affine(Node node, Node source) {
  std::map<Node, int> degree{{source, 1}};
  for (const Node step : ancestors({node}, {source})) {
    std::vector<int> given;
    for (const Node argument : step.arguments()) given.push_back(degree[argument]);
    degree.emplace(step, degree_of(step, given));
  }
  return degree[node] < 2;
}

Structure read_structure(const Model& model) {
  Structure structure{.noise = noise_parameters(model)};
  if (model.forward) structure.forward = elements_under(model, {model.forward->inputs});
  std::vector<Node> log_priors, hyperparameters;
  for (const Parameter& parameter : model.parameters) {
    const Distribution& prior = parameter.prior;
    Terms terms = prior.log_density(parameter.value.node);
    append(terms, support_terms(prior, parameter.value.node));
    log_priors.push_back(add_terms(terms));
    for (const Node node : ancestors({log_priors.back()})) {
      if (node.op() == Op::input && node != parameter.value.node) hyperparameters.push_back(node);
    }
    if (prior.factor) structure.correlated.push_back(elements_under(model, {parameter.value.node}));
  }
  structure.constrained =
      elements_where(model, [](const Parameter& one) { return one.prior.constraint != nullptr; });
  structure.increasing = increasing_runs(model);
  structure.hyper = elements_under(model, hyperparameters);
  structure.penalised = elements_under(model, penalised_parameters(model));
  structure.linear = linear_parameters(model, log_priors);
  structure.stepped = passing_through(model, {Op::floor, Op::less, Op::less_equal, Op::equal});
  std::ranges::set_union(structure.stepped, passing_through(model, {Op::sin, Op::cos, Op::tan}),
                         std::back_inserter(structure.rugged));
  structure.unstarted = elements_where(
      model, [](const Parameter& one) { return !one.prior.proper() && one.start.empty(); });
  if (!structure.unstarted.empty()) structure.magnitudes = data_magnitudes(model);
  structure.most_log_likelihood = most_log_likelihood(model);
  return structure;
}

}  // namespace retrodict::impl
