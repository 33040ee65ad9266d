#include "problem/language/indexing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "data/cell.h"

namespace retrodict::impl {
namespace {

Node positions_by_label(const std::vector<std::string>& labels, const Operand& index,
                        const SourceLocation& place, Graph& graph) {
  std::unordered_map<std::string_view, size_t> position;
  for (const std::string& label : labels) position.emplace(label, position.size());
  Vector positions(index.text ? 1 : index.datum->size());
  for (size_t row = 0; row < positions.size(); ++row) {
    const std::string label = index.text ? *index.text : index.datum->label(row);
    const auto found = position.find(label);
    if (found == position.end()) {
      const std::string message =
          fmt::format("there is no group '{}'{}", label, suggestion(label, labels));
      if (index.text) place.fail(message);
      index.datum->fail_at(row, message);
    }
    positions[row] = found->second;
  }
  const Node all = graph.constant(std::move(positions));
  return index.row ? gather(all, index.row) : all;
}

/// Positions from 0. Those that depend on parameters cannot be checked: a bad one gives NaN.
Node positions_in(size_t length, const Operand& index, const SourceLocation& place) {
  if (!index.node) {
    place.fail("only a parameter declared with 'by' can be indexed by text; this needs positions");
  }
  if (!index.node.is_constant()) return index.node - 1;
  for (size_t i = 0; i < index.node.size(); ++i) {
    const double at = index.node.values()[i];
    if (at >= 1 && at <= length && at == std::floor(at)) continue;
    const std::string message =
        fmt::format("the index {} is not a whole number from 1 to the length, {}", at, length);
    if (index.datum != nullptr && !index.row) index.datum->fail_at(i, message);
    place.fail(message);
  }
  return index.node - 1;
}

const Labels& labels_along(const Operand& from, size_t axis) {
  return axis == 0 ? from.labels : from.column_labels;
}

bool is_column(const Operand& index) { return index.datum != nullptr && index.datum->table; }

bool picks_by_label(const Operand& from, size_t axis, const Operand& index) {
  const Labels& labels = labels_along(from, axis);
  if (!labels || !(index.text || is_column(index))) return false;
  if (!from.labels_carried || !index.node) return true;
  const std::unordered_set<std::string_view> known(labels->begin(), labels->end());
  for (size_t row = 0; row < index.datum->size(); ++row) {
    if (!known.contains(index.datum->label(row))) return false;
  }
  return true;
}

Node positions_along(const Operand& from, size_t axis, const Operand& index,
                     const SourceLocation& place) {
  return picks_by_label(from, axis, index)
             ? positions_by_label(*labels_along(from, axis), index, place, from.node.graph())
             : positions_in(from.shape[axis], index, place);
}

/// The labels of an axis that a range takes whole, as in M[1:n, 2].
Labels labels_kept(const Operand& from, size_t axis, const Operand& index) {
  if (is_column(index) || !index.uses.empty() || !index.node || !index.node.is_constant() ||
      index.size() != from.shape[axis])
    return {};
  for (size_t i = 0; i < index.size(); ++i) {
    if (index.node.values()[i] != i + 1) return {};
  }
  return labels_along(from, axis);
}

/// A number among `index` that is the label of one group and the position of another.
std::optional<size_t> misleading_position(const std::vector<std::string>& labels,
                                          const Operand& index) {
  const bool of_one_row = index.row && index.datum != nullptr;
  if (!index.node || (!index.node.is_constant() && !of_one_row)) return std::nullopt;
  const std::unordered_set<std::string_view> known(labels.begin(), labels.end());
  for (const double at : of_one_row ? index.datum->column.numbers : index.node.values()) {
    if (!(at >= 1 && at <= labels.size())) continue;
    const auto position = static_cast<size_t>(at);
    const std::string label = std::to_string(position);
    if (labels[position - 1] != label && known.contains(label)) return position;
  }
  return std::nullopt;
}

/// Every pair of a row and a column, as positions in a matrix stored by rows.
Node cell_positions(Node rows, Node cols, size_t width, const SourceLocation& place) {
  check_size(static_cast<double>(rows.size()) * cols.size(), place);
  Indices row_of_cell;
  Indices col_of_cell;
  for (size_t cell = 0; cell < rows.size() * cols.size(); ++cell) {
    row_of_cell.push_back(cell / cols.size());
    col_of_cell.push_back(cell % cols.size());
  }
  return static_cast<double>(width) * gather(rows, row_of_cell) + gather(cols, col_of_cell);
}

/// Its labels, if each row has one of its own.
Labels labels_of_key(const Datum& datum) {
  auto labels = std::make_shared<std::vector<std::string>>();
  std::unordered_set<std::string> seen{""};
  for (size_t row = 0; row < datum.size(); ++row) {
    if (!seen.insert(labels->emplace_back(datum.label(row))).second) return {};
  }
  return labels;
}

/// Columns of two tables that have one name.
bool are_namesakes(const Datum& a, const Datum& b) {
  const auto own_name = [](const Datum& datum) {
    return fold_case(datum.name.substr(datum.name.rfind('.') + 1));
  };
  return a.table && b.table && a.name != b.name && a.table != b.table && own_name(a) == own_name(b);
}

/// Whether a column's cells are these labels, and not numbers that happen to look like them.
bool names_groups(const Sources& sources, const Datum& column,
                  const std::vector<std::string>& labels) {
  return column.column.numbers.empty() ||
         std::ranges::any_of(sources.all(), [&](const Datum& other) {
           return are_namesakes(column, other) && other.label(0) == labels[0];
         });
}

}  // namespace

void label_by_namesake(const Sources& sources, Operand& from, const Operand& index) {
  if (from.labels || from.shape.size() != 1 || from.uses.empty() || !is_column(index)) return;
  for (const Datum& key : sources.all()) {
    if (key.table != from.uses[0]->table || key.shape != from.shape ||
        !are_namesakes(key, *index.datum))
      continue;
    return from.carry_labels(labels_of_key(key));
  }
}

void refuse_other_order(const Sources& sources, const Operand& grouped, const Operand& rows,
                        const SourceLocation& place) {
  if (!grouped.labels || grouped.shape.size() != 1 || rows.shape != grouped.shape ||
      rows.uses.empty())
    return;
  const std::vector<std::string>& labels = *grouped.labels;
  const std::unordered_set<std::string_view> known(labels.begin(), labels.end());
  std::string fault;
  for (const Datum& key : sources.all()) {
    if (key.table != rows.uses[0]->table || key.shape != rows.shape) continue;
    const Labels own = labels_of_key(key);
    if (same_labels(own, grouped.labels)) return;
    if (!own || !names_groups(sources, key, labels)) continue;
    for (size_t row = 0; row < labels.size() && fault.empty(); ++row) {
      if ((*own)[row] == labels[row] || !known.contains((*own)[row])) continue;
      fault = fmt::format(
          "the group '{0}' would meet row {1} of '{2}', where '{3}' is '{4}'; declare the "
          "parameter with by = \"{3}\", so that its groups come in that table's order, "
          "or index the groups by [{3}]",
          labels[row], row + 1, rows.uses[0]->name, key.name, (*own)[row]);
    }
  }
  if (!fault.empty()) place.fail(fault);
}

Operand pick_elements(const Operand& from, const std::vector<Operand>& indices,
                      const SourceLocation& place) {
  const Node source = from.numbers(place);
  Graph& graph = source.graph();
  if (indices.empty() || indices.size() > std::max<size_t>(1, from.shape.size())) {
    const bool by_group = from.labels && !from.labels_carried && from.shape.size() == 1;
    place.fail(fmt::format("{} cannot take {} indices{}", from.describe(), indices.size(),
                           by_group ? "; for a row in each group, give 'size' beside 'by'" : ""));
  }
  Operand result;
  for (const Operand& index : indices) {
    if (index.shape.size() > 1) place.fail("an index is a number or a vector, not a matrix");
    append(result.shape, index.shape);
    append(result.uses, index.uses);
    result.on_new_rows = result.on_new_rows || index.on_new_rows;
  }
  const Operand& first = indices[0];
  if (from.shape.empty()) {
    // A candidate may fix at one number what its rivals let vary by group.
    if (!source.is_constant())
      place.fail("this is a scalar; declare it with 'size' or 'by' to index it");
    result.node = spread(source, result.size());
  } else if (from.shape.size() == 1) {
    result.node = gather(source, positions_along(from, 0, first, place));
  } else if (from.column_per_row && indices.size() == 1 && !first.uses.empty() &&
             first.size() == from.shape[1]) {
    const Node rows = cumsum(graph.constant(Vector(first.size(), 1.0))) - 1;
    const Node elements = positions_in(from.shape[0], first, place);
    result.node = gather(source, static_cast<double>(first.size()) * elements + rows);
    result.uses.insert(result.uses.begin(), from.uses.begin(), from.uses.end());
  } else {
    const size_t width = from.shape[1];
    const Node cols = indices.size() == 2 ? positions_along(from, 1, indices[1], place)
                                          : cumsum(graph.constant(Vector(width, 1.0))) - 1;
    result.node =
        gather(source, cell_positions(positions_along(from, 0, first, place), cols, width, place));
    const Labels across =
        indices.size() == 2 ? labels_kept(from, 1, indices[1]) : from.column_labels;
    if (first.shape.empty()) {
      if (indices.size() == 1 || !indices[1].shape.empty()) result.carry_labels(across);
    } else {
      const bool matrix = indices.size() == 1 || !indices[1].shape.empty();
      result.carry_labels(labels_kept(from, 0, first), matrix ? across : Labels());
    }
    if (indices.size() == 1) {
      result.shape.push_back(width);
      append(result.uses, from.uses);
      result.column_per_row = from.column_per_row && result.shape.size() == 2;
      result.on_new_rows = result.on_new_rows || from.on_new_rows;
    }
  }
  return result;
}

void remark_on_positions(Names& names, const std::string& name, const Operand& from,
                         const std::vector<Operand>& indices) {
  const std::string subject = name.empty() ? "a formula" : fmt::format("'{}'", name);
  for (size_t axis = 0; axis < std::min(indices.size(), from.shape.size()); ++axis) {
    const Operand& index = indices[axis];
    if (picks_by_label(from, axis, index)) continue;
    if (const Labels& labels = labels_along(from, axis)) {
      const std::optional<size_t> at = misleading_position(*labels, index);
      if (!at || labels_kept(from, axis, index)) continue;
      names.remark(
          Warning{"position-not-label",
                  fmt::format("{0} is indexed by position, so {1} picks the group '{2}' and not "
                              "the group '{1}'; to pick by label, index it by a column, or by a "
                              "text such as '{1}' in quotes",
                              subject, *at, (*labels)[*at - 1])});
      continue;
    }
    for (const auto& [parameter, value] : names.labelled) {
      if (!is_column(index) || value.size() != from.shape[axis]) continue;
      const std::optional<size_t> at = misleading_position(*value.labels, index);
      if (!at || !depends_on(from.node, {value.node})) continue;
      names.remark(Warning{
          "position-not-label",
          fmt::format("{0} has lost the labels of '{1}', so the column '{2}' picks from "
                      "it by position, and position {3} of '{1}' is the group '{4}'. "
                      "Estimates may stand under the wrong names; sort the rows by '{2}', "
                      "or declare '{1}' with 'size'",
                      subject, parameter, index.datum->name, *at, (*value.labels)[*at - 1])});
      break;
    }
  }
}

Labels distinct_labels(const Datum& datum) {
  auto labels = std::make_shared<std::vector<std::string>>();
  std::unordered_set<std::string> seen;
  for (size_t row = 0; row < datum.size(); ++row) {
    std::string label = datum.label(row);
    if (label.empty()) datum.fail_at(row, "the group is missing; fill it in, or leave the row out");
    if (seen.insert(label).second) labels->push_back(std::move(label));
  }
  return labels;
}

}  // namespace retrodict::impl
