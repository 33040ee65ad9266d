#include "problem/petab/definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/limits.h"
#include "data/cell.h"
#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

void read_variables(Definition& definition) {
  SbmlModel& model = definition.files.model;
  for (Entity& entity : model.entities) {
    add_to_index(definition.variable_at, {entity.id, entity.place});
    Variable& variable = definition.variables.emplace_back(Variable{std::move(entity)});
    variable.public_id = variable.id;
  }
  model.entities.clear();
  for (const FunctionDefinition& function : model.functions)
    add_to_index(definition.function_at, {function.id, function.body.place});
  for (Variable& variable : definition.variables) {
    if (variable.compartment.empty()) continue;
    variable.volume =
        position_in(definition.variable_at, {variable.compartment, variable.place}, "compartment");
  }
}

/// A row with no model entity is an annotation.
void read_mappings(Definition& definition) {
  for (const Row& row : definition.files.mappings) {
    const Cell id = row.required("petabEntityId"), own = row["modelEntityId"];
    if (own.is_blank() || own.text == id.identifier()) continue;
    const size_t variable = position_in(definition.variable_at, own, "model entity");
    if (!definition.variable_at.emplace(id.text, variable).second)
      id.place.fail(fmt::format("the model already has a '{}'", id.text));
    definition.variables[variable].public_id = id.text;
  }
}

/// Whether a formula may depend on the simulation so far.
bool reads_the_model(const Math& math, const Definition& definition) {
  bool reads = false;
  each_part(math, [&](const Math& part) {
    const auto found = definition.variable_at.find(part.word);
    if (part.kind != Math::Kind::name || found == definition.variable_at.end()) return;
    const Variable& variable = definition.variables[found->second];
    reads = reads || variable.rate || variable.flux || !definition.parameter_at.contains(part.word);
  });
  return reads;
}

/// The variables that take values which are not known before the simulation.
std::set<size_t> jumping_variables(const Definition& definition) {
  std::set<size_t> jumping;
  for (const ModelEvent& event : definition.files.model.events) {
    for (const auto& [id, value] : event.assignments) {
      const size_t target = position_in(definition.variable_at, {id, value.place}, "model entity");
      if (definition.variables[target].rule)
        value.place.fail(fmt::format("an event cannot set '{}', which a rule sets", id));
      jumping.insert(target);
    }
  }
  if (definition.files.version == 1) return jumping;
  std::set<size_t> later;
  for (const Experiment& experiment : definition.experiments) {
    for (size_t k = experiment.preequilibration ? 0 : 1; k < experiment.periods.size(); ++k)
      later.insert(experiment.periods[k].conditions.begin(),
                   experiment.periods[k].conditions.end());
  }
  for (const size_t condition : later) {
    for (const Change& change : definition.conditions[condition].changes) {
      if (reads_the_model(change.value, definition)) jumping.insert(change.target);
    }
  }
  return jumping;
}

void choose_states(Definition& definition) {
  const std::set<size_t> jumping = jumping_variables(definition);
  for (size_t k = 0; k < definition.variables.size(); ++k) {
    Variable& variable = definition.variables[k];
    if (variable.rule) continue;
    if (variable.volume && !variable.rate) {
      const Variable& volume = definition.variables[*variable.volume];
      variable.holds_amount = volume.rule || volume.rate || jumping.contains(*variable.volume);
    }
    if (!variable.rate && !variable.flux && !variable.holds_amount && !jumping.contains(k))
      continue;
    if (definition.states.size() == kMaxStates)
      variable.place.fail(fmt::format("the model has more than {} states", kMaxStates));
    variable.state = definition.states.size();
    definition.states.push_back(k);
  }
}

/// Each experiment puts the whole model on the graph again.
void refuse_too_large(const Definition& definition) {
  constexpr double kMostTerms = 10'000'000;
  double terms = 0, periods = 0;
  for (const Variable& variable : definition.variables) {
    for (const auto* math : {&variable.initial, &variable.rule, &variable.rate, &variable.flux}) {
      if (*math) each_part(**math, [&](const Math&) { ++terms; });
    }
  }
  for (const Experiment& experiment : definition.experiments) periods += experiment.periods.size();
  if (terms * periods <= kMostTerms) return;
  definition.files.place.fail(fmt::format(
      "the problem is too large: the model has {} terms and the experiments {} periods, and the "
      "limit on their product is {}",
      terms, periods, kMostTerms));
}

/// Further columns are allowed, but a misspelt one would change the problem unseen.
void doubt_columns(const Rows& rows, const std::vector<std::string>& optional,
                   Definition& definition) {
  const std::vector<Cell>* last = nullptr;
  for (const Row& row : rows) {
    if (std::exchange(last, row.header.get()) == row.header.get()) continue;
    std::vector<std::string> absent = optional;
    std::erase_if(absent, [&](const std::string& name) { return row.has(name); });
    for (const Cell& name : *row.header) {
      const std::string hint = suggestion(name.text, absent);
      if (hint.empty() || std::ranges::count(optional, name.text) > 0 ||
          name.text.starts_with("initializationPrior"))
        continue;
      definition.warnings.push_back(
          {"doubtful-data", fmt::format("{}: the column {} means nothing in PEtab{}",
                                        name.place.source->name, quote_cell(name.text), hint)});
    }
  }
}

/// Those of the other version would change the problem too.
void refuse_columns(const Rows& rows, const std::vector<std::string>& foreign, int version) {
  for (const Row& row : rows) {
    for (const std::string& column : foreign) {
      const Cell cell = row[column];
      if (cell.is_blank() || cell.text == "lin") continue;
      cell.place.fail(
          fmt::format("the column '{}' is not part of PEtab version {}", column, version));
    }
  }
}

/// SBML may give an entity a name, such as `time`, that means something else in PEtab's formulas.
void refuse_reserved_words(const Definition& definition) {
  const auto check = [&](const Math& part) {
    const auto found = definition.variable_at.find(part.word);
    const bool is_word = part.kind == Math::Kind::time || part.kind == Math::Kind::number;
    if (!is_word || found == definition.variable_at.end()) return;
    const Variable& variable = definition.variables[found->second];
    const bool is_the_time = variable.rule && variable.rule->kind == Math::Kind::time;
    if (is_the_time || variable.public_id != variable.id) return;
    part.place.fail(fmt::format(
        "'{}' is both a word of PEtab's and a name in the model; rename it there", part.word));
  };
  for (const Observable& observable : definition.observables) {
    each_part(observable.formula, check);
    each_part(observable.noise, check);
  }
}

void check_columns(Definition& definition) {
  const Files& files = definition.files;
  if (files.version == 1) {
    refuse_columns(files.parameters, {"priorDistribution"}, 1);
    doubt_columns(files.parameters, {"objectivePriorType", "objectivePriorParameters"}, definition);
    doubt_columns(files.observables, {"observableTransformation", "noiseDistribution"}, definition);
    doubt_columns(files.measurements, {"preequilibrationConditionId"}, definition);
  } else {
    refuse_columns(files.parameters, {"objectivePriorType"}, 2);
    refuse_columns(files.observables, {"observableTransformation"}, 2);
    refuse_columns(files.measurements, {"preequilibrationConditionId", "simulationConditionId"}, 2);
    doubt_columns(files.parameters, {"priorDistribution", "priorParameters"}, definition);
    doubt_columns(files.observables, {"noiseDistribution"}, definition);
    doubt_columns(files.measurements, {"experimentId"}, definition);
  }
}

}  // namespace

std::vector<std::string> Definition::identifiers() const {
  std::vector<std::string> all;
  for (const Index* index : {&variable_at, &parameter_at, &observable_at}) {
    for (const auto& [id, _] : *index) all.push_back(id);
  }
  return all;
}

void add_to_index(Definition::Index& index, const Cell& id) {
  if (!index.emplace(id.text, index.size()).second)
    id.place.fail(fmt::format("{} is defined twice", quote_cell(id.text)));
}

size_t position_in(const Definition::Index& index, const Cell& id, std::string_view kind) {
  if (const auto found = index.find(id.text); found != index.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(index.size());
  for (const auto& [name, _] : index) known.push_back(name);
  id.place.fail(
      fmt::format("there is no {} {}{}", kind, quote_cell(id.text), suggestion(id.text, known)));
}

Definition read_definition(Files files) {
  Definition definition{std::move(files)};
  check_columns(definition);
  read_variables(definition);
  read_mappings(definition);
  read_parameters(definition);
  read_observables(definition);
  refuse_reserved_words(definition);
  read_conditions(definition);
  read_measurements(definition);
  choose_states(definition);
  refuse_too_large(definition);
  return definition;
}

}  // namespace retrodict::impl::petab
