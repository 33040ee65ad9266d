#include "problem/ode_group.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/limits.h"
#include "formula/intervals.h"
#include "problem/event_checks.h"

namespace retrodict::impl {
namespace {

/// Thrown for a column of a table in which the group has no rows.
class NoRows : public InputError {
 public:
  using InputError::InputError;
};

bool is_level(const Datum& datum, const Indices& rows) {
  const Vector& numbers = datum.column.numbers;
  return std::ranges::all_of(rows, [&](size_t row) {
    return numbers.empty() ? datum.column.texts[row] == datum.column.texts[rows[0]]
                           : numbers[row] == numbers[rows[0]];
  });
}

class GroupReader {
 public:
  GroupReader(OdeContext& context, const SolveKey& key)
      : context_(context),
        key_(key),
        graph_(context.build.graph),
        knots_(context.whole.names(), rules(View::knots)),
        events_(context.whole.names(), rules(View::events)),
        rates_(context.whole.names(), rules(View::rates)) {}

  OdeGroup read() {
    read_start();
    const std::vector<ConfigNode>& states = context_.table.at("states").table();
    for (const ConfigNode& state : states) read_initial(state);
    for (const ConfigNode& state : states) read_rate(state);
    if (const ConfigNode* events = context_.table.find("events")) {
      if (events->kind == ConfigNode::Kind::table) read_events(*events);
      for (const ConfigNode& event : events->children) {
        if (events->kind != ConfigNode::Kind::table) read_events(event);
      }
    }
    return std::move(group_);
  }

 private:
  /// In a rate, the time's own column stands for the time. In a rate or an event, a column of
  /// observations that is level within the group is a scalar. The knots of `interp` keep rows.
  enum class View { rates, events, knots };

  Scope::Rules rules(View view) {
    return {
        .first = [this, view](const std::string& name,
                              const SourceLocation& place) { return own_name(view, name, place); },
        .column = [this, view](const Datum& datum,
                               const SourceLocation& place) { return column(view, datum, place); },
        .whole = &context_.whole,
        .knots = &knots_,
        .has_time = true};
  }

  std::optional<Operand> own_name(View view, const std::string& name, const SourceLocation& place) {
    const Names& names = context_.whole.names();
    if (names.of_forward_model.contains(name)) {
      if (group_.initial.size() < names.of_forward_model.size()) {
        place.fail(
            fmt::format("a start or an initial value cannot depend on the state '{}'", name));
      }
      return context_.states.at(name);
    }
    const bool declared =
        names.formulas.contains(name) || std::ranges::count(names.others, name) > 0;
    const Datum* own =
        declared || key_.table.empty() ? nullptr : names.sources.find(key_.table + "." + name);
    const Datum* datum = own != nullptr ? own : names.sources.find(name);
    if (name == "t" && (view == View::rates || (datum == nullptr && !declared))) {
      if (declared) place.fail("in a rate, 't' is the time; rename the parameter or formula 't'");
      return Operand{context_.time()};
    }
    return own != nullptr ? std::optional(column(view, *own, place)) : std::nullopt;
  }

  Operand cut(const Datum& datum, const Indices& rows, bool scalar) {
    Datum& part = parts_.emplace_back(Datum{.name = datum.name,
                                            .column = {datum.column.name, datum.column.header},
                                            .shape = scalar ? Indices{} : Indices{rows.size()},
                                            .table = datum.table,
                                            .place = datum.place,
                                            .file = datum.file});
    const Indices kept = scalar ? Indices{rows[0]} : rows;
    part.column.fault = datum.column.fault;
    if (!datum.column.numbers.empty()) part.column.numbers = pick(datum.column.numbers, kept);
    for (double& number : part.column.numbers) number += context_.date_shift(&datum);
    if (!datum.column.texts.empty()) part.column.texts = pick(datum.column.texts, kept);
    if (datum.lines) part.lines = std::make_shared<const Indices>(pick(*datum.lines, kept));
    return value_of(part, graph_);
  }

  void refuse_ungrouped_rows(const Datum& datum) {
    const Datum* groups = context_.groups_of(*datum.table);
    if (groups == nullptr || groups->size() != datum.column.numbers.size()) return;
    for (const size_t row : context_.rows_of(*groups, "")) {
      if (!std::isnan(datum.column.numbers[row]))
        groups->fail_at(row, "the group is missing; fill it in, or leave the row out");
    }
  }

  Operand column(View view, const Datum& datum, const SourceLocation& place) {
    const bool is_time = context_.time_columns.contains(&datum);
    if (is_time && view == View::rates) return {context_.time()};
    const bool in_rows = datum.table && datum.shape.size() == 1;
    const Indices rows = in_rows ? rows_in(datum) : Indices();

    const bool observed = std::ranges::any_of(
        context_.time_columns, [&](const Datum* time) { return time->table == datum.table; });
    const bool scalar = datum.shape.empty() || (in_rows && observed && !is_time &&
                                                view != View::knots && is_level(datum, rows));
    if (const auto given = context_.new_inputs.find(datum.name);
        given != context_.new_inputs.end()) {
      if (scalar) {
        context_.used_inputs.insert(datum.name);
        return cut(given->second, {key_.new_row}, true);
      }
      if (!observed)
        place.fail(fmt::format("[predict] cannot replace '{}', which drives the ODE", datum.name));
    }
    if (!in_rows) return value_of(datum, graph_);
    if (view == View::knots) refuse_ungrouped_rows(datum);
    if (rows.empty()) {
      try {
        place.fail(
            fmt::format("'{}' has no rows for {} '{}'", datum.name, context_.by, key_.label));
      } catch (const InputError& error) {
        throw NoRows(error.what());
      }
    }
    Operand value = cut(datum, rows, scalar);
    if (observed && !scalar) varying_.insert(value.datum);
    return value;
  }

  /// A value for each element of a state.
  Node state_value(Scope& scope, const ConfigNode& entry, std::optional<size_t> size) {
    const Operand value = scope.evaluate(entry);
    const Node node = value.numbers(entry.place);
    refuse_gaps(value);
    for (const Datum* datum : value.uses) {
      if (!varying_.contains(datum) || node.size() == 1) continue;
      entry.place.fail(fmt::format(
          "'{0}' varies from row to row within one solve. For a forcing, write interp(t, TIMES, "
          "{0}); for a value of each group, set `by` in [ode]",
          datum->name));
    }
    if (size && node.size() != 1 && node.size() != *size) {
      entry.place.fail(fmt::format("this is {}, but the state has {} element{}", value.describe(),
                                   *size, *size == 1 ? "; give it a `size`" : "s"));
    }
    return spread(node, size.value_or(node.size()));
  }

  void read_start() {
    group_.start = context_.earliest;
    const ConfigNode* start = context_.table.find("start");
    if (start == nullptr) return;
    const Node node = state_value(events_, *start, 1);
    if (!node.is_constant() || !std::isfinite(node.values()[0])) {
      start->place.fail(
          "'start' must be a number, or a formula of the data; for an unknown onset, "
          "start earlier and use an event");
    }
    group_.start = node.values()[0];
  }

  void read_initial(const ConfigNode& state) {
    state.allow_only({"initial", "rate", "size"});
    const auto known = context_.states.find(state.key);
    std::optional<size_t> size;
    if (known != context_.states.end()) {
      size = known->second.size();
    } else if (const ConfigNode* given = state.find("size")) {
      const Node node = context_.whole.evaluate(*given).numbers(given->place);
      ConfigNode number =
          ConfigNode::of(node.is_constant() && node.size() == 1 ? node.values()[0] : kNaN);
      number.key = given->key;
      number.place = given->place;
      size = number.count(1, kMaxStates);
    }
    const ConfigNode& entry = state.at("initial");
    const Node given = state_value(events_, entry, size);
    const Node initial =
        substitute({given}, {{context_.time(), graph_.constant(group_.start)}}).front();
    if (initial.is_constant() && !std::isfinite(sum(abs(initial)).values()[0])) {
      entry.place.fail(fmt::format("the initial value of '{}' is not a finite number", state.key));
    }
    elements_ += initial.size();
    if (elements_ > kMaxStates) {
      state.key_place.fail(fmt::format(
          "the states have more than {} elements, the limit on their size", kMaxStates));
    }
    context_.states[state.key] = {context_.build.input("[ode] state " + state.key, initial.size()),
                                  initial.size() == 1 ? Indices{} : Indices{initial.size()}};
    group_.initial.push_back(initial);
  }

  void read_rate(const ConfigNode& state) {
    group_.rates.push_back(
        state_value(rates_, state.at("rate"), context_.states.at(state.key).size()));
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

  void read_events(const ConfigNode& event) {
    event.allow_only({"at", "state", "add"});
    const ConfigNode &when = event.at("at"), &where = event.at("state"),
                     &how_much = event.at("add");
    Operand at, state, add;
    if (context_.new_inputs.empty()) context_.build.events.uses.try_emplace(&event);
    try {
      at = events_.evaluate(when);
      state = events_.evaluate(where);
      add = events_.evaluate(how_much);
    } catch (const NoRows&) {
      return;  // this group has no such events
    }
    const Indices elements = elements_of(where, state);
    const Node times = at.numbers(when.place), amounts = add.numbers(how_much.place);
    std::vector<Node> moving{context_.time()};
    for (const auto& [name, value] : context_.states) moving.push_back(value.node);
    if (depends_on(times, moving))
      when.place.fail("an event's time cannot depend on t or on a state");

    // Several elements change at every time, unless a column names one for each.
    const bool together = elements.size() > 1 && state.uses.empty();
    const size_t wanted = together ? elements.size() : times.size();
    if ((amounts.size() != 1 && amounts.size() != wanted) ||
        (elements.size() != 1 && elements.size() != wanted)) {
      how_much.place.fail(fmt::format("the lengths differ: 'at' has {}, 'state' {} and 'add' {}",
                                      times.size(), elements.size(), amounts.size()));
    }
    if (context_.new_inputs.empty()) record(event, at, add, elements);
    for (const Operand* operand : {&at, &state, &add}) {
      for (const Datum* part : operand->uses) {
        const Datum* whole = context_.build.sources.find(part->name);
        if (whole != nullptr && whole->table)
          context_.event_tables[{&event, *whole->table}].columns.insert(whole);
      }
    }
    if (together) {
      for (size_t k = 0; k < elements.size(); ++k) {
        const Node amount = amounts.size() == 1 ? amounts : slice(amounts, k, 1);
        add_events(event, at, amount, add, {elements[k]});
      }
    } else {
      add_events(event, at, amounts, add, elements);
    }
  }

  /// A row with no amount is no event, as where doses and observations share a table.
  static bool lacks_amount(const Operand& add, size_t rows, size_t row) {
    return std::ranges::any_of(add.uses, [&](const Datum* datum) {
      const Vector& numbers = datum->column.numbers;
      return numbers.size() == rows && std::isnan(numbers[row]);
    });
  }

  std::string state_holding(size_t element) const {
    for (const ConfigNode& state : context_.table.at("states").table()) {
      const size_t size = context_.states.at(state.key).size();
      if (element < size) return state.key;
      element -= size;
    }
    return "";
  }

  /// The rows of the whole table that this solve sees.
  Indices rows_in(const Datum& datum) {
    const Datum* groups = context_.groups_of(*datum.table);
    if (groups != nullptr && groups->size() == datum.size())
      return context_.rows_of(*groups, key_.label);
    Indices rows(datum.size());
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }

  void record(const ConfigNode& event, const Operand& at, const Operand& add,
              const Indices& elements) {
    EventRecord::Use& use = context_.build.events.uses[&event];
    for (const Operand* operand : {&at, &add}) {
      for (const Datum* datum : operand->uses) {
        use.tables.insert(*datum->table);
        if (!context_.by.empty() && context_.groups_of(*datum->table) == nullptr)
          use.ungrouped.insert(*datum->table);
      }
    }
    // The events are rows of a table of observations, if `at` is its time.
    const Datum* time = at.uses.empty() ? nullptr : context_.build.sources.find(at.uses[0]->name);
    const bool among_samples =
        time != nullptr && at.node.is_constant() &&
        std::ranges::count(context_.table.at("time").texts(), event.at("at").string) > 0;
    const Indices rows = among_samples ? rows_in(*time) : Indices();
    if (use.happens && rows.empty()) return;
    const Intervals amounts = enclose({add.node})[0];
    const size_t count = at.size();
    std::map<double, std::set<std::string>> changed;  // by time
    for (size_t row = 0; row < std::max(count, amounts.size()); ++row) {
      const double moment =
          among_samples && rows.size() == count && row < count ? at.node.values()[row] : kNaN;
      if (!std::isnan(moment)) {
        for (const std::string& state : changed[moment]) use.ties[state].insert({time, rows[row]});
      }
      if (lacks_amount(add, count, row % count) || amounts[row % amounts.size()] == Interval{0, 0})
        continue;
      use.happens = true;
      if (!std::isnan(moment))
        changed[moment].insert(state_holding(elements[row % elements.size()]));
    }
  }

  /// The whole column from which each of the events takes its time, or null.
  const Datum* column_of_times(const Operand& at) {
    for (const Datum* part : at.uses) {
      const Datum* whole = context_.build.sources.find(part->name);
      if (whole != nullptr && whole->table && part->shape == Indices{at.size()} &&
          rows_in(*whole).size() == at.size())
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
    if (column != nullptr) column->fail_at(rows_in(*column)[row], message);
    when.place.fail(message);
  }

  void add_events(const ConfigNode& event, const Operand& at, Node amounts, const Operand& add,
                  const Indices& elements) {
    const Node times = at.node;
    const Datum* column = column_of_times(at);
    const Indices table_rows = column != nullptr ? rows_in(*column) : Indices();
    EventTable* table =
        column != nullptr ? &context_.event_tables[{&event, *column->table}] : nullptr;
    if (table != nullptr) table->times = column;
    std::map<size_t, Indices> rows_by_element;
    for (size_t row = 0; row < times.size(); ++row) {
      if (lacks_amount(add, times.size(), row)) continue;
      if (amounts.is_constant() && amounts.values()[row % amounts.size()] == 0) continue;
      if (times.is_constant()) {
        const double time = times.values()[row];
        if (!(time >= group_.start)) refuse_event(event.at("at"), column, row, time);
        if (table != nullptr && time > context_.latest) table->late[table_rows[row]] = time;
      }
      rows_by_element[elements[row % elements.size()]].push_back(row);
    }
    for (const auto& [element, rows] : rows_by_element) {
      group_.events.push_back(
          {gather(times, rows), amounts.size() == 1 ? amounts : gather(amounts, rows), element});
    }
  }

  OdeContext& context_;
  const SolveKey& key_;
  Graph& graph_;
  std::deque<Datum> parts_;
  std::set<const Datum*> varying_;
  Scope knots_, events_, rates_;
  OdeGroup group_;
  size_t elements_ = 0;
};

}  // namespace

double OdeContext::date_shift(const Datum* datum) const {
  const double shift = datum != nullptr ? datum->column.date_origin - date_origin : kNaN;
  return std::isnan(shift) ? 0 : shift;
}

const Datum* OdeContext::groups_of(const std::string& table_name) const {
  if (by.empty()) return nullptr;
  const std::string name = table_name.empty() ? by : table_name + "." + by;
  const Datum* datum = build.sources.find(name);
  return datum != nullptr ? datum : build.sources.find_in_any_case(name);
}

const Indices& OdeContext::rows_of(const Datum& groups, const std::string& label) {
  const auto [known, is_new] = rows_by_label.try_emplace(&groups);
  for (size_t row = 0; is_new && row < groups.size(); ++row) {
    known->second[groups.label(row)].push_back(row);
  }
  return known->second[label];
}

OdeGroup read_ode_group(OdeContext& context, const SolveKey& key) {
  return GroupReader(context, key).read();
}

}  // namespace retrodict::impl
