#include "problem/event_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

using LabelSet = std::set<std::string>;

std::string row_name(const Datum& datum, size_t row) {
  return datum.lines ? fmt::format("line {} of {}", (*datum.lines)[row], datum.file)
                     : fmt::format("element {} of '{}'", row + 1, datum.name);
}

std::string like_more(size_t count) {
  return count > 1 ? fmt::format(", like {} more,", count - 1) : "";
}

LabelSet labels_in(const Datum& datum) {
  LabelSet labels;
  for (size_t row = 0; row < datum.size(); ++row) labels.insert(datum.label(row));
  labels.erase("");
  return labels;
}

/// Without letter case, punctuation or the zeros that lead a number: "S-01" is "s1".
std::string plain_spelling(const std::string& label) {
  std::string plain;
  for (const char c : fold_case(label)) {
    const bool leads = c == '0' && (plain.empty() || plain.back() < '0' || plain.back() > '9');
    if (!leads && std::string_view(" _-.#").find(c) == std::string_view::npos) plain += c;
  }
  return plain;
}

std::string_view time_form(const Datum& datum) {
  const Column& column = datum.column;
  if (std::isnan(column.date_origin)) return "plain numbers";
  const size_t row = std::ranges::find_if(column.numbers, [](double x) { return !std::isnan(x); }) -
                     column.numbers.begin();
  if (row >= column.texts.size()) return "dates";
  if (read_moment(column.texts[row], "")) return "times with no date";
  const bool zoned = std::ranges::any_of(date_formats(), [&](const std::string& format) {
    return read_moment(column.texts[row], format).value_or(Moment{}).zoned;
  });
  return zoned ? "dates with a time zone" : "dates";
}

/// A row with a gap in a column that the event reads is none.
bool is_event(const EventTable& events, size_t row) {
  return std::ranges::none_of(events.columns, [&](const Datum* datum) {
    return row < datum->column.numbers.size() && std::isnan(datum->column.numbers[row]);
  });
}

void check_groups(OdeContext& context, const EventTable& events, const Datum& groups) {
  LabelSet observed;
  bool filtered = false;
  const ConfigNode& root = context.build.description.root;
  for (const std::string& table : context.observed_tables) {
    observed.merge(labels_in(*context.groups_of(table)));
    const ConfigNode& section =
        table.empty() ? root.section("data") : root.section("tables").section(table);
    filtered = filtered || section.find("where") != nullptr;
  }
  std::map<std::string, std::string> by_spelling;
  for (const std::string& label : observed) by_spelling.emplace(plain_spelling(label), label);
  Indices lost;
  for (size_t row = 0; row < groups.size(); ++row) {
    const std::string label = groups.label(row);
    if (observed.contains(label) || !is_event(events, row)) continue;
    if (label.empty()) groups.fail_at(row, "the group of this event is missing; fill it in");
    // A `where` may leave out whole groups.
    if (!filtered || by_spelling.contains(plain_spelling(label))) lost.push_back(row);
  }
  if (lost.empty()) return;
  const std::string label = groups.label(lost[0]);
  const auto alike = by_spelling.find(plain_spelling(label));
  context.whole.names().remark(
      {"events-unmatched",
       fmt::format(
           "the event in {}{} has no effect on the fit, as no observation has {} '{}'{}",
           row_name(groups, lost[0]), like_more(lost.size()), context.by, label,
           alike == by_spelling.end() ? "" : fmt::format("; did you mean '{}'?", alike->second))});
}

/// With no `by`, a spare column whose labels the observations share probably names their groups.
void check_for_groups(OdeContext& context, const std::string& table, const EventTable& events) {
  const Sources& sources = context.build.sources;
  const std::string& observed = context.observed_tables.front();
  for (const Datum& own : sources.all()) {
    if (own.table != table || events.columns.contains(&own) || events.of_repeats.contains(&own) ||
        !std::isnan(own.column.date_origin))
      continue;
    const std::string name = (observed.empty() ? "" : observed + ".") + own.column.name;
    const Datum* other = sources.find(name) ? sources.find(name) : sources.find_in_any_case(name);
    if (other == nullptr || !other->table || context.time_columns.contains(other)) continue;
    LabelSet all = labels_in(own), shared = labels_in(*other);
    all.merge(shared);  // leaves behind those that both have
    if (shared.empty() || all.size() < 2) continue;
    context.whole.names().remark(
        {"events-shared",
         fmt::format("the events of [tables.{0}] and the observations both have a column '{1}', "
                     "but every event acts on all of them; if it names groups, set by = \"{2}\" "
                     "in [ode]",
                     table, own.column.name, other->name)});
    return;
  }
}

/// With no `by`, a column that changes just where the times start again probably names groups.
void check_for_runs(OdeContext& context, const Datum& times) {
  const Vector& numbers = times.column.numbers;
  const auto restarts = [&](size_t row) { return numbers[row] < numbers[row - 1]; };
  const auto rows = std::views::iota(size_t{1}, std::max<size_t>(numbers.size(), 1));
  if (std::ranges::none_of(rows, restarts)) return;
  for (const Datum& other : context.build.sources.all()) {
    const auto agrees = [&](size_t row) {
      return restarts(row) == (other.label(row) != other.label(row - 1));
    };
    if (other.table != times.table || other.shape != times.shape ||
        context.time_columns.contains(&other) || !std::ranges::all_of(rows, agrees))
      continue;
    return context.whole.names().remark(
        {"events-shared",
         fmt::format("the times start again for each '{0}', but every event acts on all the rows; "
                     "if it names groups, set by = \"{0}\" in [ode]",
                     other.name)});
  }
}

void check_times(OdeContext& context, const ConfigNode& event, const EventTable& events) {
  if (events.times == nullptr) return;
  const auto rescales = [](const ConfigNode& entry) {
    return entry.texts()[0].find_first_of("*/") != std::string::npos;
  };
  const std::optional<std::string> other_form = find_other_time_form(context, *events.times);
  if (other_form && event.at("at").kind == ConfigNode::Kind::text && !rescales(event.at("at")) &&
      !rescales(context.table.at("time"))) {
    context.whole.names().remark({"event-times", *other_form});
  } else if (!events.late.empty()) {
    const auto [row, time] = *events.late.begin();
    context.whole.names().remark(
        {"event-times",
         fmt::format("the event in {}{} has no effect on the fit, as it comes at {:.6g} and the "
                     "last observation at {:.6g}; see that both have the same unit and origin",
                     row_name(*events.times, row), like_more(events.late.size()), time,
                     context.latest)});
  }
}

}  // namespace

std::optional<std::string> find_other_time_form(const OdeContext& context, const Datum& times) {
  const Datum* observed = context.first_times;
  if (observed == nullptr || time_form(times) == time_form(*observed)) return std::nullopt;
  const bool of_numbers =
      std::isnan(times.column.date_origin) || std::isnan(observed->column.date_origin);
  return fmt::format(
      "the events' times '{}' are {}, but the observations' times '{}' are {}{}; "
      "write both in one form",
      times.name, time_form(times), observed->name, time_form(*observed),
      of_numbers ? ", and dates and clock times count days from their earliest" : "");
}

void check_event_tables(OdeContext& context) {
  for (const auto& [key, events] : context.event_tables) {
    const auto& [event, table] = key;
    const bool observed = std::ranges::count(context.observed_tables, table) > 0;
    if (observed && context.by.empty() && events.times != nullptr)
      check_for_runs(context, *events.times);
    if (observed || events.columns.empty()) continue;
    if (const Datum* groups = context.groups_of(table)) check_groups(context, events, *groups);
    if (context.by.empty()) check_for_groups(context, table, events);
    check_times(context, *event, events);
  }
}

}  // namespace retrodict::impl
