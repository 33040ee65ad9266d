#include "problem/remarks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace retrodict::impl {
namespace {

void remark_on_missing(const Model& model, std::vector<Warning>& warnings) {
  bool observed = static_cast<bool>(model.extra_log_density);
  for (const Observation& observation : model.observations) {
    observed = observed || !observation.kept.empty();
    if (observation.missing() == 0) continue;
    warnings.push_back(
        {"missing-observations",
         fmt::format("{} of the {} observations of '{}' {} missing and left out",
                     observation.missing(), observation.missing() + observation.kept.size(),
                     observation.name, observation.missing() == 1 ? "is" : "are")});
  }
  if (observed) return;
  warnings.push_back({"no-observations",
                      "no observation is left, so the posterior is the prior and the evidence says "
                      "nothing; check the data, and any 'where' or 'missing'"});
}

/// The names that its `log_density` uses, if none of them is a datum or comes from the forward
/// model, which may hold data of its own.
std::optional<std::set<std::string>> names_in_penalty(const Model& model) {
  const auto entry = std::ranges::find(model.spec.likelihood, "log_density", &ConfigNode::key);
  if (entry == model.spec.likelihood.end() || (*entry)->kind != ConfigNode::Kind::text)
    return std::nullopt;
  const Names& names = model.names;
  std::set<std::string> used = names.reached_from(parse_formula((*entry)->string, (*entry)->place));
  for (const std::string& name : used) {
    const bool declared =
        names.formulas.contains(name) || std::ranges::count(names.others, name) > 0;
    const Datum* datum = names.sources.find(name);
    if (datum == nullptr && !declared) datum = names.sources.find_in_any_case(name);
    if (names.is_forward_output(name) || (datum != nullptr && datum->table)) return std::nullopt;
  }
  return used;
}

void remark_on_penalty(const Models& models, std::vector<Warning>& warnings) {
  const bool differs = std::ranges::any_of(models, [&](const auto& model) {
    return model->extra_log_density != models[0]->extra_log_density;
  });
  for (const auto& model : models) {
    const std::optional<std::set<std::string>> used = names_in_penalty(*model);
    if (!used) continue;
    const bool tuned = std::ranges::any_of(
        model->spec.tunables, [&](const auto& tunable) { return used->contains(tunable.name); });
    if (!differs && !tuned) continue;
    warnings.push_back(
        {"unnormalised-penalty",
         fmt::format("log_density uses no data and {}, so it acts as a prior that is not "
                     "normalised, and the evidence favours the weakest; move it to [penalty] with "
                     "its sign turned, where it is normalised",
                     differs ? "differs between the candidates" : "depends on a tuned value")});
    return;
  }
}

/// The evidence would count those data twice.
void remark_on_data_in_priors(const Models& models, std::vector<Warning>& warnings) {
  std::set<const ConfigNode*> seen;
  for (const auto& model : models) {
    std::vector<const ConfigNode*> entries = model->spec.parameters;
    append(entries, model->spec.penalties);
    for (const ConfigNode* entry : entries) {
      const ConfigNode* law = entry->kind == ConfigNode::Kind::table ? entry->find("dist") : entry;
      if (law == nullptr || law->kind != ConfigNode::Kind::text || !seen.insert(law).second)
        continue;
      const auto used = model->names.reached_from(parse_formula(law->string, law->place));
      for (const Observation& observation : model->observations) {
        if (!used.contains(observation.name)) continue;
        warnings.push_back(
            {"data-in-prior",
             fmt::format("'{}' is made from the observations of '{}', which then judge it, so the "
                         "evidence flatters it; use what was known before the data",
                         entry->key, observation.name)});
        return;
      }
    }
  }
}

void remark_on_unobserved_inputs(const Model& model, std::vector<Warning>& warnings) {
  std::set<std::string> used;
  for (const auto& [state, _] : model.names.of_recurrence)
    used.merge(model.names.reached_from(state));
  for (const Observation& observation : model.observations) {
    const Datum* datum = observation.data.datum;
    if (observation.unobserved == 0 || datum == nullptr || !used.contains(observation.name))
      continue;
    const auto is_number = [](double x) { return !std::isnan(x); };
    if (std::cmp_equal(std::ranges::count_if(datum->column.numbers, is_number),
                       observation.kept.size()))
      continue;
    warnings.push_back(
        {"unobserved-input",
         fmt::format("the recurrence reads the numbers of '{}' in rows that 'observed' leaves out; "
                     "if they only fill a gap, name them under 'missing'",
                     observation.name)});
  }
}

/// Each is most often a misspelt replacement of a shared entry.
void remark_on_idle_entries(const Model& model, std::vector<Warning>& warnings) {
  const ConfigNode& root = model.build->description.root;
  const auto remark = [&](const ConfigNode& entry, const ConfigNode& shared,
                          std::string_view what) {
    std::vector<std::string> known;
    for (const ConfigNode& other : shared.table()) known.push_back(other.key);
    if (known.empty() || std::ranges::count(known, entry.key) > 0) return;
    warnings.push_back(
        {"unused-entry", fmt::format("the {} '{}' of '{}' has no effect{}", what, entry.key,
                                     model.spec.name, suggestion(entry.key, known))});
  };
  for (const ConfigNode* entry : model.spec.penalties) {
    if (entry->kind != ConfigNode::Kind::text) remark(*entry, root.section("penalty"), "penalty");
  }
  if (model.spec.ode == nullptr) return;
  for (const ConfigNode& state : model.spec.ode->section("states").table()) {
    const auto names_it = [&](const std::string& name) {
      return name == state.key || name.ends_with("." + state.key);
    };
    if (std::ranges::none_of(model.names.read, names_it))
      remark(state, root.section("ode").section("states"), "state");
  }
}

void remark_on_impossible_data(const Models& models, std::vector<Warning>& warnings) {
  const auto is_impossible = [](const auto& model) { return model->impossible_datum() != nullptr; };
  const auto first = std::ranges::find_if(models, is_impossible);
  if (first == models.end()) return;
  const std::string& fault = *(*first)->impossible_datum();
  const auto others = std::ranges::count_if(models, is_impossible) - 1;
  warnings.push_back({"impossible-data",
                      fmt::format("the data rule out the candidate '{}'{}: {}", (*first)->spec.name,
                                  others > 0 ? fmt::format(" and {} more", others) : "",
                                  fault.substr(0, fault.find('\n')))});
}

const ConfigNode& table_entry(const ConfigNode& root, const std::string& table) {
  return table.empty() ? root.section("data") : root.section("tables").section(table);
}

std::string table_title(const std::string& table) {
  return table.empty() ? "[data]" : fmt::format("[tables.{}]", table);
}

Warning no_events(const ConfigNode& root, const ConfigNode& event, const EventRecord::Use& use) {
  std::string cause = use.tables.empty() ? "no row of its table belongs to an observed group"
                                         : "every amount is 0 or missing";
  for (const std::string& table : use.tables) {
    if (table_entry(root, table).find("where") == nullptr) continue;
    cause += fmt::format(
        " in the rows that 'where' keeps in {}. Keep the events' rows too, and leave their "
        "observations out with 'observed'",
        table_title(table));
  }
  return Warning{"no-events", fmt::format("the events that add to '{}' never happen: {}",
                                          event.at("state").string, cause)};
}

Warning shared_events(const BuildContext& build, const std::string& table, const std::string& by) {
  std::vector<std::string> columns;
  for (const Datum& datum : build.sources.all()) {
    constexpr size_t kMostListed = 8;
    if (datum.table == table && columns.size() < kMostListed) columns.push_back(datum.column.name);
  }
  return Warning{
      "events-shared",
      fmt::format("{0} has no column '{1}', so every group gets all of its events; if one of "
                  "its columns ({2}) names the group, call it '{1}'",
                  table_title(table), by, fmt::join(columns, ", "))};
}

bool is_observed(const Model& model, const EventRecord::Tie& tie) {
  return std::ranges::any_of(model.observations, [&](const Observation& observation) {
    const std::vector<const Datum*>& columns = observation.data.uses;
    return !columns.empty() && columns[0]->table == tie.time->table &&
           std::ranges::binary_search(observation.kept, tie.row);
  });
}

/// Only where the state that jumps is read: a dose into the gut changes no sample of the blood.
std::optional<Warning> samples_after_events(const Model& model, const EventRecord& record) {
  std::set<EventRecord::Tie> ties;
  for (const auto& [event, use] : record.uses) {
    for (const auto& [state, own] : use.ties) {
      if (record.states_read.contains(state)) ties.insert(own.begin(), own.end());
    }
  }
  std::erase_if(ties, [&](const EventRecord::Tie& tie) { return !is_observed(model, tie); });
  if (ties.empty()) return std::nullopt;
  const auto [time, row] = *ties.begin();
  return Warning{
      "sample-before-event",
      fmt::format("the observation in {}{} is listed after an event at the same time, but sees the "
                  "state before it; if it was taken after, set ties = \"row_order\" in [ode]",
                  time->lines ? fmt::format("line {} of {}", (*time->lines)[row], time->file)
                              : fmt::format("row {}", row + 1),
                  ties.size() > 1 ? fmt::format(", like {} more,", ties.size() - 1) : "")};
}

}  // namespace

std::vector<Warning> remarks_on_likelihood(const Models& models) {
  std::vector<Warning> warnings;
  remark_on_missing(*models[0], warnings);
  remark_on_penalty(models, warnings);
  if (models.size() > 1) remark_on_data_in_priors(models, warnings);
  remark_on_unobserved_inputs(*models[0], warnings);
  for (const auto& model : models) remark_on_idle_entries(*model, warnings);
  remark_on_impossible_data(models, warnings);
  return warnings;
}

std::vector<Warning> remarks_on_events(const Model& model) {
  const BuildContext& build = *model.build;
  std::vector<Warning> warnings;
  std::map<std::string, std::string> ungrouped;
  for (const auto& [event, use] : build.events.uses) {
    if (!use.happens) warnings.push_back(no_events(build.description.root, *event, use));
    if (use.happens) ungrouped.insert(use.ungrouped.begin(), use.ungrouped.end());
  }
  for (const auto& [table, by] : ungrouped) warnings.push_back(shared_events(build, table, by));
  if (std::optional<Warning> ties = samples_after_events(model, build.events))
    warnings.push_back(std::move(*ties));
  return warnings;
}

}  // namespace retrodict::impl
