// The condition table in its wide and its long form, and the experiments that are made from it.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "problem/petab/definition.h"
#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

/// Whether the cell is filled. A word for a gap, such as NA, may also be an id that is defined.
bool names_one(const Cell& cell, const auto& index) {
  return !cell.is_blank() || (!cell.text.empty() && index.contains(cell.text));
}

/// A name that only the observables use is a variable too, which has no value of its own.
size_t target_of(const Cell& id, const std::set<std::string>& observed, Definition& definition) {
  if (definition.parameter_at.contains(id.text)) {
    id.place.fail(
        fmt::format("'{}' is in the parameter table, so a condition cannot set it", id.text));
  }
  if (observed.contains(id.text) &&
      definition.variable_at.emplace(id.text, definition.variables.size()).second)
    definition.variables.push_back({{.id = id.text, .place = id.place}, id.text});
  const size_t target = position_in(definition.variable_at, id, "model entity");
  if (definition.variables[target].rule) {
    id.place.fail(
        fmt::format("a rule of the model sets '{}', so a condition cannot set it", id.text));
  }
  definition.variables[target].is_changed = true;
  return target;
}

void read_wide_row(const Row& row, const std::set<std::string>& observed, Definition& definition) {
  const Cell id = row.required("conditionId");
  add_to_index(definition.condition_at, id);
  Condition condition{id.text, row["conditionName"].text};
  for (size_t k = 0; k < row.cells.size(); ++k) {
    const Cell &column = (*row.header)[k], &value = row.cells[k];
    if (column.text == "conditionId" || column.text == "conditionName" || value.is_blank())
      continue;
    condition.changes.push_back(
        {target_of(column, observed, definition), parse_math(value.text, value.place)});
  }
  definition.conditions.push_back(std::move(condition));
}

void read_long_row(const Row& row, const std::set<std::string>& observed, Definition& definition) {
  const Cell id = row.required("conditionId"), value = row.required("targetValue");
  const auto [at, is_new] = definition.condition_at.emplace(id.text, definition.conditions.size());
  if (is_new) definition.conditions.push_back({id.text});
  const size_t target = target_of(row.required("targetId"), observed, definition);
  definition.conditions[at->second].changes.push_back(
      {target, parse_math(value.text, value.place)});
}

void refuse_double_changes(const Period& period, const Experiment& experiment,
                           const Definition& definition) {
  std::set<size_t> targets;
  for (const size_t condition : period.conditions) {
    for (const Change& change : definition.conditions[condition].changes) {
      if (targets.insert(change.target).second) continue;
      change.value.place.fail(
          fmt::format("the experiment '{}' sets '{}' twice at time {}", experiment.id,
                      definition.variables[change.target].public_id, period.start));
    }
  }
}

void read_experiments(Definition& definition) {
  std::vector<std::map<double, Indices>> schedules;
  for (const Row& row : definition.files.experiments) {
    const Cell id = row.required("experimentId"), time = row.required("time");
    const auto [at, is_new] = definition.experiment_at.emplace(id.text, schedules.size());
    if (is_new) {
      schedules.emplace_back();
      definition.experiments.push_back({id.text});
    }
    if (!(time.number() < kInfinity)) time.place.fail("a period starts at a number, or at -inf");
    Indices& conditions = schedules[at->second][time.number()];
    const Cell condition =
        row.has("conditionId") ? row["conditionId"] : row.required("conditionId");
    if (names_one(condition, definition.condition_at))
      conditions.push_back(position_in(definition.condition_at, condition, "condition"));
  }
  for (size_t k = 0; k < schedules.size(); ++k) {
    Experiment& experiment = definition.experiments[k];
    for (auto& [start, conditions] : schedules[k]) {
      Period period{start, std::move(conditions)};
      refuse_double_changes(period, experiment, definition);
      if (std::isfinite(start)) {
        experiment.periods.push_back(std::move(period));
      } else {
        experiment.preequilibration = {0, std::move(period.conditions)};
      }
    }
    if (experiment.periods.empty()) experiment.periods.emplace_back();
  }
}

}  // namespace

void read_conditions(Definition& definition) {
  std::set<std::string> observed;
  for (const Observable& observable : definition.observables) {
    for (const Math* math : {&observable.formula, &observable.noise}) {
      each_part(*math, [&](const Math& part) {
        if (part.kind == Math::Kind::name) observed.insert(part.word);
      });
    }
  }
  for (const Row& row : definition.files.conditions)
    (definition.files.version == 1 ? read_wide_row : read_long_row)(row, observed, definition);
  read_experiments(definition);
}

size_t experiment_of(const Row& measurement, Definition& definition) {
  Experiment experiment{.periods = {Period{}}};
  if (definition.files.version == 1) {
    const auto period_of = [&](const Cell& id) {
      return Period{0, {position_in(definition.condition_at, id, "condition")}};
    };
    const Cell condition = measurement.required("simulationConditionId");
    experiment = {.id = condition.text, .periods = {period_of(condition)}};
    if (const Cell before = measurement["preequilibrationConditionId"];
        names_one(before, definition.condition_at)) {
      experiment.id = before.text + ":" + condition.text;
      experiment.preequilibration = period_of(before);
    }
  } else if (const Cell id = measurement["experimentId"]; names_one(id, definition.experiment_at)) {
    return position_in(definition.experiment_at, id, "experiment");
  }
  const auto [at, is_new] =
      definition.experiment_at.emplace(experiment.id, definition.experiments.size());
  if (is_new) definition.experiments.push_back(std::move(experiment));
  return at->second;
}

}  // namespace retrodict::impl::petab
