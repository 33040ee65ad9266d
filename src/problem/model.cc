#include "problem/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/limits.h"
#include "problem/language/distribution_call.h"
#include "problem/language/functions.h"
#include "problem/language/indexing.h"

namespace retrodict::impl {
namespace {

/// Whether a parameter's entry is meant as a distribution, even a misspelt one.
bool is_random(const ConfigNode& law) {
  if (law.kind != ConfigNode::Kind::text) return false;
  const Expression formula = parse_formula(law.string, law.place);
  return formula.kind == Expression::Kind::call &&
         std::ranges::count(functions(), formula.word, &Function::name) == 0;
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
              return section_ ? section_->output(name, place) : std::nullopt;
            }}) {
  register_names();
  section_ = make_forward_section(*build, scope);
  for (const ConfigNode* entry : spec.parameters) scope.lookup(entry->key, entry->key_place);
  order_parameters();
  read_starts();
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
  for (const ConfigNode& entry : forward_outputs(root)) {
    claim(entry, "a state or output of the model");
    names.of_forward_model.insert(entry.key);
    names.others.push_back(entry.key);
  }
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
  if (detailed) entry.allow_only({"dist", "size", "by", "tune", "each"});
  const ConfigNode& law = detailed ? entry.at("dist") : entry;
  const Operand form = detailed ? declared_form(entry) : Operand{};
  if (is_random(law)) return declared_[name] = declare_random(entry, law, form);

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

Operand Model::declared_form(const ConfigNode& entry) {
  const ConfigNode* size = entry.find("size");
  if (const ConfigNode* by = entry.find("by")) {
    if (size != nullptr) size->key_place.fail("give 'size' or 'by', not both");
    const Operand column = scope.lookup(by->text(), by->place);
    if (column.datum == nullptr) by->place.fail("'by' must name a column of the data");
    build->groupings.insert(column.datum);
    const Labels labels = distinct_labels(*column.datum);
    return {.shape = {labels->size()}, .labels = labels};
  }
  if (size == nullptr) return {};
  const Node node = scope.evaluate(*size).numbers(size->place);
  ConfigNode number =
      ConfigNode::of(node.is_constant() && node.size() == 1 ? node.values()[0] : kNaN);
  number.key = size->key;
  number.place = size->place;
  return {.shape = {number.count(1, kMaxParameters)}};
}

Operand Model::declare_random(const ConfigNode& entry, const ConfigNode& law, Operand form) {
  Subject subject{.name = entry.key, .is_prior = true, .custom = &build->description.distributions};
  if (!form.shape.empty()) subject.size = form.size();
  const DistributionCall call =
      evaluate_distribution(parse_formula(law.string, law.place), scope, subject);
  refuse_other_order(build->sources, form, call.form, law.place);
  form = spread_together({form,
                          {.shape = call.form.shape,
                           .labels = call.form.labels,
                           .column_labels = call.form.column_labels,
                           .labels_carried = call.form.labels_carried}},
                         law.place);
  refuse_too_many_parameters(dimension() + form.size(), entry.key_place);
  form.node = build->input(entry.key, form.size());
  if (form.labels && form.shape.size() == 1) names.labelled.emplace_back(entry.key, form);
  parameters.push_back({entry.key, form, call.distribution, law.place});
  return form;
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
    const Node start = scope.evaluate(*entry).numbers(entry->place);
    const size_t size = parameter->value.size();
    if (!start.is_constant() || (start.size() != 1 && start.size() != size)) {
      entry->place.fail(
          fmt::format("the start of '{}' must be a constant of length {}", entry->key, size));
    }
    Terms outside = support_terms(parameter->prior, start);
    outside.push_back(0 * start);
    const Node penalty = sum(add_terms(outside));
    if (penalty.is_constant() && penalty.values()[0] != 0) {
      entry->place.fail(
          fmt::format("the start of '{}' lies outside its prior's range", entry->key));
    }
    parameter->start = spread(start, size).values();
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
      const Operand value = scope.evaluate(*entry);
      refuse_gaps(value);
      extra_log_density = sum(value.numbers(entry->place));
      log_likelihood = log_likelihood + extra_log_density;
    } else {
      observations.push_back(read_observation(*entry, scope, *build));
      log_likelihood = log_likelihood + observations.back().log_likelihood;
    }
  }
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
  for (const Parameter& parameter : parameters)
    append(all, parameter.value.element_names(parameter.name));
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
