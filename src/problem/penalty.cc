#include "problem/penalty.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/linalg.h"
#include "formula/intervals.h"
#include "problem/model_candidate.h"
#include "problem/submodel.h"

namespace retrodict::impl {
namespace {

Node penalty_entry(Model& model, const ConfigNode& entry) {
  const Operand value = model.scope.evaluate(entry);
  refuse_gaps(value);
  return sum(value.numbers(entry.place));
}

std::map<Node, Intervals> fixed_lower_bounds(const Model& model) {
  std::map<Node, Intervals> supports;
  for (const Parameter& parameter : model.parameters) {
    const Node lower = parameter.prior.lower;
    if (lower && lower.is_constant())
      supports[parameter.value.node] = {{.lower = std::ranges::min(lower.values())}};
  }
  return supports;
}

/// Whether it may keep one value, such as 0, over a region.
bool has_plateaus(Node node) {
  constexpr Op kLevel[] = {Op::select, Op::min,        Op::max,  Op::floor,
                           Op::less,   Op::less_equal, Op::equal};
  return std::ranges::any_of(ancestors({node}),
                             [&](Node one) { return std::ranges::count(kLevel, one.op()) > 0; });
}

/// Whether an operation on finite arguments is finite almost everywhere. False if in doubt.
bool stays_finite(Node node, const std::map<Node, Intervals>& supports) {
  const auto least = [&](size_t argument) {
    return std::ranges::min(enclose({node.argument(argument)}, supports)[0], {}, &Interval::lower)
        .lower;
  };
  const auto is_positive = [&](size_t argument) {
    const double lower = least(argument);
    return lower > 0 || (lower == 0 && !has_plateaus(node.argument(argument)));
  };
  constexpr Op kTotal[] = {Op::input,      Op::add,    Op::subtract,    Op::multiply, Op::negate,
                           Op::abs,        Op::min,    Op::max,         Op::less,     Op::equal,
                           Op::less_equal, Op::select, Op::floor,       Op::sin,      Op::cos,
                           Op::atan,       Op::tanh,   Op::erf,         Op::sum,      Op::dot,
                           Op::cumsum,     Op::matmul, Op::concatenate, Op::scatter};
  switch (node.op()) {
    case Op::constant:
      return all_finite(node.values());
    case Op::gather:
      return node.argument(1).is_constant();
    case Op::sqrt:
    case Op::log1p:
      return least(0) >= 0;
    case Op::pow:
      return node.argument(1).is_constant() && least(0) >= 0 && least(1) > 0;
    case Op::log:
    case Op::log10:
      return is_positive(0);
    case Op::divide:
      return is_positive(1);
    default:
      return std::ranges::count(kTotal, node.op()) > 0;
  }
}

}  // namespace

Node read_penalty(Model& model) {
  Node penalty;
  for (const ConfigNode* entry : model.spec.penalties) {
    const Node term = penalty_entry(model, *entry);
    if (!term.is_constant()) {
      penalty = penalty ? penalty + term : term;
    } else if (!std::isfinite(term.values()[0])) {  // a finite one cancels with the normalisation
      entry->place.fail(fmt::format(
          "the penalty '{}' is {} whatever the random parameters are, which leaves the candidate "
          "'{}' no prior",
          entry->key, term.values()[0], model.spec.name));
    }
  }
  return penalty;
}

void refuse_penalised_outputs(const Model& model) {
  if (!model.penalty || !model.forward || !depends_on(model.penalty, {model.forward->outputs}))
    return;
  const auto uses_outputs = [&](const ConfigNode* entry) {
    return entry->kind == ConfigNode::Kind::text &&
           std::ranges::any_of(
               model.names.reached_from(parse_formula(entry->string, entry->place)),
               [&](const std::string& name) { return model.names.is_forward_output(name); });
  };
  const std::vector<const ConfigNode*>& entries = model.spec.penalties;
  const auto found = std::ranges::find_if(entries, uses_outputs);
  (found == entries.end() ? entries.front() : *found)
      ->place.fail(
          "a penalty is part of the prior, so it cannot depend on an ODE's states or a "
          "simulator's outputs; write what is known of those in [likelihood]");
}

std::vector<Node> penalty_terms(const Model& model) {
  constexpr size_t kMostTerms = 100;  // shared sums could otherwise unfold exponentially
  std::vector<Node> terms, open;
  if (model.penalty) open.push_back(model.penalty);
  while (!open.empty()) {
    const Node node = open.back();
    open.pop_back();
    if (node.op() == Op::add && terms.size() + open.size() < kMostTerms) {
      append(open, node.arguments());
    } else {
      terms.push_back(node);
    }
  }
  return terms;
}

std::vector<Node> constraint_terms(const Model& model) {
  std::vector<Node> terms = penalty_terms(model);
  if (terms.empty()) return terms;
  const std::map<Node, Intervals> supports = fixed_lower_bounds(model);
  std::erase_if(terms, [&](Node term) {
    return std::ranges::all_of(ancestors({term}),
                               [&](Node node) { return stays_finite(node, supports); });
  });
  return terms;
}

std::vector<Node> sharing_identity(const Model& model) {
  std::vector<Node> identity = model.likelihood_identity();
  append(identity, constraint_terms(model));
  return identity;
}

std::vector<Node> penalised_parameters(const Model& model) {
  std::vector<Node> found;
  if (!model.penalty) return found;
  std::vector<Node> needed{model.penalty};
  for (const size_t index : std::views::reverse(model.order)) {
    const Parameter& parameter = model.parameters[index];
    const Node x = parameter.value.node;
    if (std::ranges::count(ancestors(needed), x) == 0) continue;
    found.push_back(x);
    append(needed, parameter.prior.log_density(x));
    append(needed, support_terms(parameter.prior, x));
  }
  return found;
}

CandidatePtr penalised_prior(const Candidate& candidate, std::shared_ptr<Budget> budget) {
  const Model& full = *candidate.model();
  const std::scoped_lock lock(full.graph().mutex);
  const std::vector<Node> kept = penalised_parameters(full);
  std::vector<Node> others = full.parameter_nodes();
  std::erase_if(others, [&](Node node) { return std::ranges::count(kept, node) > 0; });
  const std::shared_ptr<Model> model = model_without(full, others);
  model->budget = std::move(budget);
  model->observations.clear();
  model->derived.clear();
  model->forward.reset();
  model->log_likelihood = model->extra_log_density = full.graph().constant(0);
  return make_candidate(model);
}

}  // namespace retrodict::impl
