#include "problem/ode_scopes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "problem/ode_steady.h"

namespace retrodict::impl {
namespace {

bool is_level(const Datum& datum, const Indices& rows) {
  const Vector& numbers = datum.column.numbers;
  return std::ranges::all_of(rows, [&](size_t row) {
    return numbers.empty() ? datum.column.texts[row] == datum.column.texts[rows[0]]
                           : numbers[row] == numbers[rows[0]];
  });
}

}  // namespace

SolveScopes::SolveScopes(OdeContext& context, const SolveKey& key, SolveScopes* usual)
    : context_(context),
      key_(key),
      usual_(usual),
      graph_(context.build.graph),
      knots_(context.whole.names(), rules(View::knots)),
      events_(context.whole.names(), rules(View::events)),
      rates_(context.whole.names(), rules(View::rates)) {}

Scope& SolveScopes::scope_of(View view) {
  return view == View::rates ? rates_ : view == View::events ? events_ : knots_;
}

Scope::Rules SolveScopes::rules(View view) {
  return {
      .first = [this, view](const std::string& name,
                            const SourceLocation& place) { return own_name(view, name, place); },
      .column = [this, view](const Datum& datum,
                             const SourceLocation& place) { return column(view, datum, place); },
      .whole = usual_ != nullptr ? &*context_.steady_whole : &context_.whole,
      .knots = &knots_,
      .time = context_.time()};
}

std::optional<Operand> SolveScopes::own_name(View view, const std::string& name,
                                             const SourceLocation& place) {
  const Names& names = context_.whole.names();
  if (names.of_forward_model.contains(name)) {
    if (!has_states_) {
      place.fail(fmt::format("a start or an initial value cannot depend on the state '{}'", name));
    }
    return context_.states.at(name);
  }
  if (usual_ != nullptr) {
    if (auto value = steady_value(context_, usual_->scope_of(view), name, place)) return value;
  }
  const bool declared = names.formulas.contains(name) || std::ranges::count(names.others, name) > 0;
  const Datum* own =
      declared || key_.table.empty() ? nullptr : names.sources.find(key_.table + "." + name);
  const Datum* datum = own != nullptr ? own : names.sources.find(name);
  if (name == "t" && (view == View::rates || (datum == nullptr && !declared))) {
    if (declared) place.fail("in a rate, 't' is the time; rename the parameter or formula 't'");
    return Operand{context_.time()};
  }
  return own != nullptr ? std::optional(column(view, *own, place)) : std::nullopt;
}

Operand SolveScopes::cut(const Datum& datum, const Indices& rows, bool scalar) {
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

void SolveScopes::refuse_ungrouped_rows(const Datum& datum) {
  const Datum* groups = context_.groups_of(*datum.table);
  if (groups == nullptr || groups->size() != datum.column.numbers.size()) return;
  for (const size_t row : context_.rows_of(*groups, "")) {
    if (!std::isnan(datum.column.numbers[row]))
      groups->fail_at(row, "the group is missing; fill it in, or leave the row out");
  }
}

Operand SolveScopes::column(View view, const Datum& datum, const SourceLocation& place) {
  const bool is_time = context_.time_columns.contains(&datum);
  if (is_time && view == View::rates) return {context_.time()};
  const bool in_rows = datum.table && datum.shape.size() == 1;
  const Indices rows = in_rows ? rows_in(datum) : Indices();

  const bool observed = std::ranges::any_of(
      context_.time_columns, [&](const Datum* time) { return time->table == datum.table; });
  const bool scalar = datum.shape.empty() || (in_rows && observed && !is_time &&
                                              view != View::knots && is_level(datum, rows));
  if (const auto given = context_.new_inputs.find(datum.name); given != context_.new_inputs.end()) {
    if (scalar) {
      context_.used_inputs.insert(datum.name);
      return cut(given->second, {key_.new_row}, true);
    }
    if (!observed)
      place.fail(fmt::format("[predict] cannot replace '{}', which drives the ODE", datum.name));
    if (!is_time) {
      context_.whole.names().remark(
          {"inputs-not-replaced",
           fmt::format("the ODE keeps the data's own '{}', and ignores that of [predict]; add a "
                       "later dose or forcing to the data, in rows with no observation",
                       datum.name)});
    }
  }
  if (!in_rows) return value_of(datum, graph_);
  if (view == View::knots) refuse_ungrouped_rows(datum);
  if (rows.empty()) {
    try {
      place.fail(fmt::format("'{}' has no rows for {} '{}'", datum.name, context_.by, key_.label));
    } catch (const InputError& error) {
      throw NoRows(error.what());
    }
  }
  Operand value = cut(datum, rows, scalar);
  if (observed && !scalar) varying_.insert(value.datum);
  return value;
}

Node SolveScopes::state_value(Scope& scope, const ConfigNode& entry, std::optional<size_t> size) {
  const Operand value = scope.evaluate(entry);
  const Node node = value.numbers(entry.place);
  refuse_gaps(value);
  for (const Datum* datum : value.uses) {
    const bool varies =
        varying_.contains(datum) || (usual_ != nullptr && usual_->varying_.contains(datum));
    if (!varies || node.size() == 1) continue;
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

Operand SolveScopes::evaluate_at_rows(const ConfigNode& entry, const std::vector<bool>& wanted) {
  try {
    return events_.evaluate(entry);
  } catch (const InputError&) {
    return evaluate_filled(entry, wanted);
  }
}

/// The rows that are not wanted take the first wanted row's values, or else 1, which is an index.
Operand SolveScopes::evaluate_filled(const ConfigNode& entry, const std::vector<bool>& wanted) {
  const size_t first = std::ranges::find(wanted, true) - wanted.begin();
  Scope::Rules filling = rules(View::events);
  const auto fill = [&](Operand value) {
    if (value.datum == nullptr || value.uses.empty() || !value.node) return value;
    if (value.size() != wanted.size() && first < wanted.size()) return value;
    Datum& part = parts_.emplace_back(*value.datum);
    Vector& numbers = part.column.numbers;
    for (size_t row = 0; row < numbers.size(); ++row) {
      if (first == wanted.size() || !wanted[row])
        numbers[row] = first < wanted.size() ? numbers[first] : 1;
    }
    return value_of(part, graph_);
  };
  filling.first = [&](const std::string& name, const SourceLocation& place) {
    const std::optional<Operand> value = own_name(View::events, name, place);
    return value ? fill(*value) : value;
  };
  filling.column = [&](const Datum& datum, const SourceLocation& place) {
    return fill(column(View::events, datum, place));
  };
  return Scope(context_.whole.names(), std::move(filling)).evaluate(entry);
}

Indices SolveScopes::rows_in(const Datum& datum) {
  return context_.rows_of(*datum.table, key_.label, datum.size());
}

bool SolveScopes::moves(Node node) const {
  std::vector<Node> moving{context_.time()};
  for (const auto& [name, value] : context_.states) moving.push_back(value.node);
  return depends_on(node, moving);
}

}  // namespace retrodict::impl
