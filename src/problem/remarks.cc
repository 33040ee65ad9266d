#include "problem/remarks.h"

#include <fmt/format.h>

#include <algorithm>

namespace retrodict::impl {
namespace {

void remark_on_missing(const Model& model, std::vector<Warning>& warnings) {
  bool observed = static_cast<bool>(model.extra_log_density);
  for (const Observation& observation : model.observations) {
    observed = observed || !observation.kept.empty();
    if (observation.missing() == 0) continue;
    warnings.push_back({"missing-observations",
                        fmt::format("{} of the {} observations of '{}' {} missing and left out",
                                    observation.missing(), observation.data.size(),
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
                     "normalised, and the evidence favours the weakest; write it as a distribution "
                     "in [prior], or include its normalising constant",
                     differs ? "differs between the candidates" : "depends on a tuned value")});
    return;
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
        "observations missing",
        table_title(table));
  }
  return Warning{"no-events", fmt::format("the events that add to '{}' never happen: {}",
                                          event.at("state").string, cause)};
}

Warning shared_events(const BuildContext& build, const std::string& table) {
  const std::string& by = build.description.root.at("ode").at("by").string;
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
                  "state before it; if it was taken after, give it a slightly later time",
                  time->lines ? fmt::format("line {} of {}", (*time->lines)[row], time->file)
                              : fmt::format("row {}", row + 1),
                  ties.size() > 1 ? fmt::format(", like {} more,", ties.size() - 1) : "")};
}

}  // namespace

std::vector<Warning> remarks_on_likelihood(const Models& models) {
  std::vector<Warning> warnings;
  remark_on_missing(*models[0], warnings);
  remark_on_penalty(models, warnings);
  remark_on_impossible_data(models, warnings);
  return warnings;
}

std::vector<Warning> remarks_on_events(const Model& model) {
  const BuildContext& build = *model.build;
  std::vector<Warning> warnings;
  std::set<std::string> ungrouped;
  for (const auto& [event, use] : build.events.uses) {
    if (!use.happens) warnings.push_back(no_events(build.description.root, *event, use));
    if (use.happens) ungrouped.insert(use.ungrouped.begin(), use.ungrouped.end());
  }
  for (const std::string& table : ungrouped) warnings.push_back(shared_events(build, table));
  if (std::optional<Warning> ties = samples_after_events(model, build.events))
    warnings.push_back(std::move(*ties));
  return warnings;
}

}  // namespace retrodict::impl
