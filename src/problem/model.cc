#include "problem/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/limits.h"
#include "distributions/constraint.h"
#include "problem/declaration.h"
#include "problem/elements.h"
#include "problem/language/indexing.h"
#include "problem/penalty.h"

namespace retrodict::impl {
namespace {

/// Whether a parameter's entry is meant as a distribution, even a misspelt one.
bool is_random(const ConfigNode& law, const Names& names) {
  if (law.kind != ConfigNode::Kind::text) return false;
  const Expression formula = parse_formula(law.string, law.place);
  return formula.kind == Expression::Kind::call && !names.is_function(formula.word);
}

void refuse_too_many_parameters(size_t count, const SourceLocation& place) {
  if (count > kMaxParameters) {
    place.fail(fmt::format("this makes {} parameters, and the limit on their size is {}", count,
                           kMaxParameters));
  }
}

}  // namespace

Model::Model(std::shared_ptr<BuildContext> shared, CandidateSpec given)
    : build(std::move(shared)),
      spec(std::move(given)),
      names{build->graph, build->sources, spec.name},
      scope(names, {.first = [this](const std::string& name, const SourceLocation& place) {
              if (auto state = recurrence.state(name, place)) return state;
              return section_ ? section_->output(name, place) : std::nullopt;
            }}) {
  names.least_field = spec.least_field;
  register_names();
  section_ = make_forward_section(*build, spec, scope);
  for (const ConfigNode* entry : spec.parameters) scope.lookup(entry->key, entry->key_place);
  order_parameters();
  read_starts();
  penalty = read_penalty(*this);
  read_likelihood();
  read_derived();
  if (!section_ || !section_->used()) return;
  forward = section_->finish();
  for (const Parameter& parameter : parameters) {
    if (depends_on(add_terms(parameter.prior.log_density(parameter.value.node)),
                   {forward->outputs})) {
      parameter.place.fail("a prior cannot depend on an ODE's states or a simulator's outputs");
    }
  }
}

void Model::register_names() {
  std::map<std::string, std::string_view> roles;
  const auto claim = [&](const ConfigNode& entry, std::string_view role) {
    if (!is_formula_name(entry.key)) {
      entry.key_place.fail(fmt::format(
          "'{}' cannot be a name: use letters, digits and _, and start with a letter", entry.key));
    }
    const auto [other, is_new] = roles.emplace(entry.key, role);
    const Datum* datum = build->sources.find(entry.key);
    if (is_new && datum == nullptr) return;
    entry.key_place.fail(fmt::format("'{}' is both {} and {}; rename one of them", entry.key, role,
                                     !is_new        ? other->second
                                     : datum->table ? "in the data"
                                                    : "a constant"));
  };
  const ConfigNode& root = build->description.root;
  for (const ConfigNode* entry : forward_outputs(root, spec)) {
    claim(*entry, "a state or output of the model");
    names.of_forward_model.insert(entry->key);
    names.others.push_back(entry->key);
  }
  for (const ConfigNode& entry : recurrence_states(root)) {
    claim(entry, "a state of the recurrence");
    names.of_recurrence[entry.key] = &entry;
    names.others.push_back(entry.key);
  }
  names.functions = read_functions(root.section("functions"));
  for (const ConfigNode* entry : spec.parameters) {
    claim(*entry, "a parameter");
    entries_[entry->key] = entry;
    names.others.push_back(entry->key);
  }
  for (const ConfigNode* entry : spec.model) {
    claim(*entry, "a formula");
    names.formulas[entry->key] = entry;
  }
  for (const ConfigNode& entry : root.section("derived").table()) {
    // What one candidate derives, another may have as a parameter.
    if (entries_.contains(entry.key) && root.section("prior").find(entry.key) == nullptr) continue;
    if (names.formulas.contains(entry.key) && entry.string == entry.key) continue;
    claim(entry, "a derived quantity");
    names.formulas[entry.key] = &entry;
  }
  names.of_rivals = spec.of_rivals;
  names.parameter = [this](const std::string& name, const SourceLocation&) {
    return declare(name);
  };
}

std::optional<Operand> Model::declare(const std::string& name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return std::nullopt;
  if (const auto known = declared_.find(name); known != declared_.end()) return known->second;
  if (const std::optional<double> value = spec.setting(name)) {
    return declared_[name] = {graph().constant(*value)};
  }
  const ConfigNode& entry = *found->second;
  const bool detailed = entry.kind == ConfigNode::Kind::table;
  if (detailed)
    entry.allow_only({"dist", "size", "by", "rows", "ordered", "points", "tune", "each"});
  const ConfigNode& law = detailed ? entry.at("dist") : entry;
  if (is_random(law, names)) return declared_[name] = declare_random(entry, law);

  const Operand form = form_of_fixed(entry, scope, *build);
  const Operand given = scope.evaluate(law);
  const Node node = given.numbers(law.place);
  if (!node.is_constant() || std::isnan(sum(abs(node)).values()[0])) {
    law.place.fail(
        fmt::format("'{}' must be a distribution or a fixed number; formulas of other "
                    "parameters belong in [model]",
                    name));
  }
  refuse_other_order(build->sources, form, given, law.place);
  Operand value = spread_together({form, {node, given.shape}}, law.place);
  value.node = spread(node, value.size());
  return declared_[name] = value;
}

Operand Model::declare_random(const ConfigNode& entry, const ConfigNode& law) {
  auto [prior, whole] = read_prior(entry, law, scope, *build);
  const Constraint* constraint = prior.constraint.get();
  Operand value = constraint != nullptr ? Operand{.shape = {constraint->free.size()}} : whole;
  size_t count = prior.field ? 0 : value.size();
  for (const Parameter& other : parameters) count += other.prior.field ? 0 : other.value.size();
  refuse_too_many_parameters(count, entry.key_place);
  value.node = build->input(entry.key, value.size());
  whole.node = constraint != nullptr ? constraint->all_elements(value.node) : value.node;
  if (whole.labels && whole.shape.size() == 1) names.labelled.emplace_back(entry.key, whole);
  parameters.push_back({entry.key, value, prior, law.place, {}, whole});
  return whole;
}

void Model::order_parameters() {
  // They were declared in order of need.
  std::vector<Parameter> by_need = std::exchange(parameters, {});
  order.resize(by_need.size());
  for (const ConfigNode* entry : spec.parameters) {
    const auto found = std::ranges::find(by_need, entry->key, &Parameter::name);
    if (found == by_need.end()) {
      fixed.emplace_back(entry->key, declared_.at(entry->key));
    } else {
      order[found - by_need.begin()] = parameters.size();
      parameters.push_back(*found);
    }
  }
}

void Model::read_starts() {
  for (const ConfigNode* entry : spec.start) {
    const auto parameter = std::ranges::find(parameters, entry->key, &Parameter::name);
    if (parameter == parameters.end()) {
      if (spec.of_rivals.contains(entry->key)) continue;
      entry->key_place.fail(fmt::format("there is no parameter '{}' to start{}", entry->key,
                                        suggestion(entry->key, names.others)));
    }
    Node start = scope.evaluate(*entry).numbers(entry->place);
    const size_t size = parameter->whole.size();
    if (!start.is_constant() || (start.size() != 1 && start.size() != size)) {
      entry->place.fail(
          fmt::format("the start of '{}' must be a constant of length {}", entry->key, size));
    }
    if (const auto& constraint = parameter->prior.constraint) {
      const std::optional<Vector> free = free_elements(*parameter, spread(start, size).values());
      if (free) start = graph().constant(*free);
      if (!free || !constraint->holds(start).is(1))
        entry->place.fail(fmt::format("the start of '{}' must {}", entry->key, constraint->rule));
    }
    Terms outside = support_terms(parameter->prior, start);
    outside.push_back(0 * start);
    const Node penalty = sum(add_terms(outside));
    if (penalty.is_constant() && penalty.values()[0] != 0) {
      entry->place.fail(
          fmt::format("the start of '{}' lies outside its prior's range", entry->key));
    }
    parameter->start = spread(start, parameter->value.size()).values();
  }
}

void Model::read_likelihood() {
  if (spec.likelihood.empty()) {
    build->description.root.place.fail(
        "the problem needs a [likelihood], such as y = \"normal(mu, sigma)\"");
  }
  log_likelihood = graph().constant(0);
  for (const ConfigNode* entry : spec.likelihood) {
    if (entry->key == "log_density") {
      extra_log_density = read_log_density(*entry, scope);
      log_likelihood = log_likelihood + extra_log_density;
    } else {
      observations.push_back(read_observation(*entry, scope, *build));
      log_likelihood = log_likelihood + observations.back().log_likelihood;
    }
  }
  refuse_idle_observed(spec.likelihood, scope);
}

void Model::read_derived() {
  for (const ConfigNode& entry : build->description.root.section("derived").table()) {
    if (entries_.contains(entry.key)) continue;
    try {
      Operand value = scope.lookup(entry.key, entry.key_place);
      value.numbers(entry.place);
      derived.emplace_back(entry.key, std::move(value));
    } catch (const AbsentName&) {
      continue;  // it needs a parameter that this candidate lacks
    }
  }
}

const std::string* Model::impossible_datum() const {
  for (const Observation& observation : observations) {
    if (observation.impossible) return &*observation.impossible;
  }
  return nullptr;
}

std::vector<Node> Model::likelihood_identity() const {
  std::vector<Node> identity = parameter_nodes();
  identity.push_back(log_likelihood);
  if (forward) {
    identity.push_back(forward->inputs);
    append(identity, forward->identity);
  }
  return identity;
}

size_t Model::dimension() const {
  size_t size = 0;
  for (const Parameter& parameter : parameters) size += parameter.value.size();
  return size;
}

std::vector<Node> Model::parameter_nodes() const {
  std::vector<Node> nodes;
  nodes.reserve(parameters.size());
  for (const Parameter& parameter : parameters) nodes.push_back(parameter.value.node);
  return nodes;
}

std::vector<std::string> Model::parameter_names() const {
  std::vector<std::string> all;
  for (const Parameter& parameter : parameters) {
    const std::vector<std::string> own = parameter.whole.element_names(parameter.name);
    append(all, parameter.prior.constraint ? pick(own, parameter.prior.constraint->free) : own);
  }
  return all;
}

std::map<Node, Node> Model::parameters_from(Node all) const {
  std::map<Node, Node> parts;
  size_t first = 0;
  for (const Node node : parameter_nodes()) {
    parts[node] = slice(all, first, node.size());
    first += node.size();
  }
  return parts;
}

}  // namespace retrodict::impl
