#include "problem/ode_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formula/intervals.h"
#include "problem/event_checks.h"
#include "problem/event_conditions.h"
#include "problem/event_repeats.h"
#include "problem/ode_ties.h"

namespace retrodict::impl {
namespace {

/// A row with no amount, or with one that is always 0, is no event, as where doses and observations
/// share a table. `count` is the number of times.
std::vector<bool> rows_with_amounts(const Operand& add, size_t count) {
  const Intervals amounts = enclose({add.node})[0];
  const auto is_zero = [](const Interval& amount) { return amount == Interval{0, 0}; };
  const bool by_row = amounts.size() == count;
  std::vector<bool> has(count, by_row || !std::ranges::all_of(amounts, is_zero));
  for (size_t row = 0; row < count; ++row) {
    const bool missing = std::ranges::any_of(add.uses, [&](const Datum* datum) {
      const Vector& numbers = datum->column.numbers;
      return numbers.size() == count && std::isnan(numbers[row]);
    });
    if (missing || (by_row && is_zero(amounts[row]))) has[row] = false;
  }
  return has;
}

class EventReader {
 public:
  EventReader(OdeContext& context, const SolveKey& key, SolveScopes& scopes, OdeGroup& group)
      : context_(context), key_(key), scopes_(scopes), group_(group) {}

  void read(const ConfigNode& event) {
    event.allow_only({"at", "when", "state", "add", "every", "repeats"});
    if (event.find("at") == nullptr && event.find("when") == nullptr)
      event.place.fail("an event needs the key 'at' for its times, or 'when' for a condition");
    try {
      event.find("when") != nullptr ? read_triggered(event) : read_timed(event);
    } catch (const NoRows&) {
      remark_on_new_group();  // any other group just has no such events
    }
  }

 private:
  void remark_on_new_group() {
    const Datum* groups = context_.groups_of(key_.table);
    if (context_.new_inputs.empty() || groups == nullptr ||
        !context_.rows_of(*groups, key_.label).empty())
      return;
    context_.whole.names().remark(
        {"inputs-not-replaced",
         "a new group of [predict] has no rows among the events, so it gets none of them; add its "
         "doses to the data, in rows with no observation"});
  }

  /// One of [[ode.events]] that has `at`, as this solve sees it.
  struct Listing {
    const ConfigNode& event;
    Operand at, add;
    Repeats repeats;
  };

  void read_triggered(const ConfigNode& event) {
    for (const char* key : {"at", "every", "repeats"}) {
      if (const ConfigNode* entry = event.find(key))
        entry->key_place.fail(fmt::format("an event that has 'when' cannot have '{}'", key));
    }
    const Node when = read_condition(event.at("when"), context_, scopes_, group_);
    const ConfigNode &where = event.at("state"), &how_much = event.at("add");
    Indices elements = elements_of(where, scopes_.rates().evaluate(where));
    const Node add = scopes_.state_value(scopes_.rates(), how_much, std::nullopt);
    const size_t size = std::max(when.size(), elements.size());
    const auto fits = [&](size_t length) { return length == 1 || length == size; };
    if (!fits(when.size()) || !fits(elements.size()) || !fits(add.size())) {
      how_much.place.fail(fmt::format("the lengths differ: 'when' has {}, 'state' {} and 'add' {}",
                                      when.size(), elements.size(), add.size()));
    }
    elements.resize(size, elements[0]);
    if (scopes_.moves(when))
      group_.triggers.push_back({spread(when, size), spread(add, size), std::move(elements)});
  }

  /// The elements, among all the states, that an event's `state` names.
  Indices elements_of(const ConfigNode& entry, const Operand& named) const {
    const Node node = named.numbers(entry.place);
    const bool picks = node.op() == Op::gather && node.argument(1).is_constant();
    size_t first = 0;
    for (const ConfigNode& state : context_.table.at("states").table()) {
      const Node whole = context_.states.at(state.key).node;
      if (whole == (picks ? node.argument(0) : node)) {
        Indices elements(node.size());
        for (size_t k = 0; k < elements.size(); ++k) {
          elements[k] = first + (picks ? static_cast<size_t>(node.argument(1).values()[k]) : k);
        }
        return elements;
      }
      first += whole.size();
    }
    entry.place.fail("'state' must name a state, or elements of one such as u[1]");
  }

  void read_timed(const ConfigNode& event) {
    const ConfigNode &when = event.at("at"), &where = event.at("state"),
                     &how_much = event.at("add");
    if (context_.new_inputs.empty()) context_.build.events.uses.try_emplace(&event);
    const Operand at = scopes_.events().evaluate(when), add = scopes_.events().evaluate(how_much);
    const Node times = at.numbers(when.place), amounts = add.numbers(how_much.place);
    if (scopes_.moves(times)) {
      when.place.fail(
          "an event's time cannot depend on t or on a state; for a condition on them, use 'when'");
    }
    const Listing listing{event, at, add, Repeats(event, scopes_, times.size())};
    std::vector<bool> happens = rows_with_amounts(add, times.size());
    const Operand state = scopes_.evaluate_at_rows(where, happens);
    const Indices elements = elements_of(where, state);

    // Several elements change at every time, unless a column names one for each.
    const bool together = elements.size() > 1 && state.uses.empty();
    const size_t wanted = together ? elements.size() : times.size();
    if ((amounts.size() != 1 && amounts.size() != wanted) ||
        (elements.size() != 1 && elements.size() != wanted)) {
      how_much.place.fail(fmt::format("the lengths differ: 'at' has {}, 'state' {} and 'add' {}",
                                      times.size(), elements.size(), amounts.size()));
    }
    if (together) {
      for (size_t k = 0; k < elements.size(); ++k) {
        const Operand part{.node = slice(amounts, k % amounts.size(), 1), .uses = add.uses};
        happens = rows_with_amounts(part, times.size());
        add_events(listing, part.node, {elements[k]}, happens);
      }
    } else {
      add_events(listing, amounts, elements, happens);
    }
    note_columns(listing, state);
  }

  void note_columns(const Listing& listing, const Operand& state) {
    const auto note = [&](const std::vector<const Datum*>& parts, auto EventTable::* set) {
      for (const Datum* part : parts) {
        const Datum* whole = context_.build.sources.find(part->name);
        if (whole != nullptr && whole->table)
          (context_.event_tables[{&listing.event, *whole->table}].*set).insert(whole);
      }
    };
    for (const Operand* operand : {&listing.at, &state, &listing.add})
      note(operand->uses, &EventTable::columns);
    note(listing.repeats.uses(), &EventTable::of_repeats);
  }

  std::string state_holding(size_t element) const {
    for (const ConfigNode& state : context_.table.at("states").table()) {
      const size_t size = context_.states.at(state.key).size();
      if (element < size) return state.key;
      element -= size;
    }
    return "";
  }

  /// For the remarks that are made once every candidate has been read.
  void record(const Listing& listing, const Indices& elements, const std::vector<bool>& happens) {
    const Operand& at = listing.at;
    EventRecord::Use& use = context_.build.events.uses[&listing.event];
    use.happens = use.happens || std::ranges::count(happens, true) > 0;
    for (const Operand* operand : {&at, &listing.add}) {
      for (const Datum* datum : operand->uses) {
        use.tables.insert(*datum->table);
        if (!context_.by.empty() && context_.groups_of(*datum->table) == nullptr)
          use.ungrouped.emplace(*datum->table, context_.table.at("by").string);
      }
    }
    // The events are rows of a table of observations, if `at` is its time.
    const Datum* time = at.uses.empty() ? nullptr : context_.build.sources.find(at.uses[0]->name);
    if (time == nullptr || !at.node.is_constant() || context_.table.find("ties") != nullptr ||
        std::ranges::count(context_.table.at("time").texts(), listing.event.at("at").string) == 0)
      return;
    const Indices rows = scopes_.rows_in(*time);
    std::map<double, std::set<std::string>> changed;  // by time
    for (size_t row = 0; row < rows.size() && rows.size() == at.size(); ++row) {
      const double moment = at.node.values()[row];
      if (std::isnan(moment)) continue;
      for (const std::string& state : changed[moment]) use.ties[state].insert({time, rows[row]});
      if (happens[row]) changed[moment].insert(state_holding(elements[row % elements.size()]));
    }
  }

  /// The whole column from which each of the events takes its time, or null.
  const Datum* column_of_times(const Operand& at) {
    for (const Datum* part : at.uses) {
      const Datum* whole = context_.build.sources.find(part->name);
      if (whole != nullptr && whole->table && part->shape == Indices{at.size()} &&
          scopes_.rows_in(*whole).size() == at.size())
        return whole;
    }
    return nullptr;
  }

  [[noreturn]] void refuse_event(const ConfigNode& when, const Datum* column, size_t row,
                                 double time) {
    std::string message = fmt::format(
        "the event at {} is not at or after the ODE's start, {}; set an earlier `start` in [ode]",
        time, group_.start);
    if (column != nullptr) message = find_other_time_form(context_, *column).value_or(message);
    if (std::isnan(time))
      message = "this event has an amount but no time; fill it in, or leave the row out";
    if (column != nullptr) column->fail_at(scopes_.rows_in(*column)[row], message);
    when.place.fail(message);
  }

  /// Refuses or notes the fixed times that lie outside the observations'.
  void check_listed_times(const Listing& listing, const Datum* column,
                          const std::vector<bool>& happens) {
    const Node times = listing.at.node;
    const Indices table_rows = column != nullptr ? scopes_.rows_in(*column) : Indices();
    EventTable* table =
        column != nullptr ? &context_.event_tables[{&listing.event, *column->table}] : nullptr;
    if (table != nullptr) table->times = column;
    for (size_t row = 0; row < times.size() && times.is_constant(); ++row) {
      if (!happens[row]) continue;
      const double time = times.values()[row];
      if (!(time >= group_.start)) refuse_event(listing.event.at("at"), column, row, time);
      if (table != nullptr && time > context_.latest) table->late[table_rows[row]] = time;
    }
  }

  void add_events(const Listing& listing, Node amounts, const Indices& elements,
                  const std::vector<bool>& happens) {
    const Node times = listing.at.node;
    const Datum* column = column_of_times(listing.at);
    const std::string* table = column != nullptr ? &*column->table : nullptr;
    if (context_.new_inputs.empty()) record(listing, elements, happens);
    check_listed_times(listing, column, happens);
    std::map<size_t, Indices> rows_by_element;
    for (size_t row = 0; row < times.size(); ++row) {
      if (!happens[row]) continue;
      rows_by_element[elements[row % elements.size()]].push_back(row);
      if (table != nullptr && context_.ties == Ties::row_order)
        context_.event_rows[{*table, key_.label}].insert(row);
    }
    for (const auto& [element, rows] : rows_by_element) {
      Indices turns;
      for (const size_t row : rows) turns.push_back(turn_of_event(context_, key_, table, row));
      group_.events.push_back({gather(times, rows),
                               amounts.size() == 1 ? amounts : gather(amounts, rows), element,
                               std::move(turns)});
      for (const size_t row : rows) {
        const Node later = listing.repeats.times_after(times, row, group_.start, context_);
        if (!later) continue;
        group_.events.push_back({later, slice(amounts, row % amounts.size(), 1), element,
                                 Indices(later.size(), turn_of_repeat(context_.ties))});
      }
    }
  }

  OdeContext& context_;
  const SolveKey& key_;
  SolveScopes& scopes_;
  OdeGroup& group_;
};

}  // namespace

void read_ode_events(OdeContext& context, const SolveKey& key, SolveScopes& scopes,
                     OdeGroup& group) {
  EventReader reader(context, key, scopes, group);
  for (const ConfigNode* event : context.events) reader.read(*event);
}

}  // namespace retrodict::impl
