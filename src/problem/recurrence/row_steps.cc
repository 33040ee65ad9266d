#include "problem/recurrence/row_steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "problem/language/functions.h"

namespace retrodict::impl {
namespace {

bool has_gap_at(const Datum* column, size_t row) {
  return row < column->column.numbers.size() && std::isnan(column->column.numbers[row]);
}

}  // namespace

bool RowTable::runs_along(const Operand& value) const {
  if (value.shape.empty() || value.shape[value.column_per_row ? 1 : 0] != rows) return false;
  return predicted ? value.on_new_rows : !value.uses.empty() && value.uses[0]->table == name;
}

Scope& RowSteps::view(Lookup first) {
  return views_.emplace_back(
      table_.scope.names(),
      Scope::Rules{.first =
                       [this, first = std::move(first)](const std::string& name,
                                                        const SourceLocation& place) {
                         std::optional<Operand> own = first(name, place);
                         return own ? own : named(name, place);
                       },
                   .knots = &data_.scope,
                   .outside = [this](const Expression& part) { return on_columns(part); }});
}

std::optional<Operand> RowSteps::named(const std::string& name, const SourceLocation& place) {
  const Names& names = table_.scope.names();
  if (names.formulas.contains(name)) return std::nullopt;
  Operand value = table_.scope.lookup(name, place);
  if (!names.is_forward_output(name)) return at_step(std::move(value));
  reads_forward_model_ = true;
  // A simulator's output belongs to no table, and goes by its length.
  if (value.uses.empty() && value.shape == Indices{table_.rows})
    return Operand{step_of(gather(value.node, order_))};
  return at_step(std::move(value));
}

std::optional<Operand> RowSteps::on_data(const Expression& expression) const {
  try {
    return data_.scope.evaluate(expression);
  } catch (const InputError&) {
    return std::nullopt;  // it has a meaning only within a row, as where a column meets a vector
  }
}

std::optional<Operand> RowSteps::on_columns(const Expression& expression) {
  const Names& names = table_.scope.names();
  const bool is_index = expression.kind == Expression::Kind::index;
  if (!is_index) {
    const auto function = std::ranges::find(functions(), expression.word, &Function::name);
    if (function == functions().end() || names.functions.contains(expression.word) ||
        expression.operands.empty() || !function->mixes_rows(expression.operands.size()))
      return std::nullopt;
  }
  bool of_forward_model = false;
  for (size_t k = 0; k < expression.operands.size(); ++k) {
    for (const std::string& name : names.reached_from(expression.operands[k])) {
      if (names.of_recurrence.contains(name) || (k > 0 && moving_.contains(name)))
        return std::nullopt;
      of_forward_model = of_forward_model || names.is_forward_output(name);
    }
  }
  const std::optional<Operand> source = on_data(expression.operands[0]);
  if (!source) return std::nullopt;
  const bool is_column = source->shape.size() == 1 && data_.runs_along(*source);
  if (!is_column && !(is_index && source->uses.empty())) return std::nullopt;
  if (is_index) {
    const std::optional<Operand> picked = on_data(expression);
    if (!picked || !(picked->uses.empty() || data_.runs_along(*picked))) return std::nullopt;
  }
  reads_forward_model_ = reads_forward_model_ || of_forward_model;
  return at_step(table_.scope.evaluate(expression));
}

Operand RowSteps::at_step(Operand value) {
  if (!table_.runs_along(value)) return value;
  const size_t size = value.size() / table_.rows;
  Operand own{.shape = value.shape.size() == 1 ? Indices{} : Indices{size}};
  if (value.datum != nullptr && value.shape.size() == 1) {
    own.datum = value.datum;
    own.row = step_of(table_.scope.graph().constant(Vector(order_.begin(), order_.end())));
  }
  if (!value.node) return own;
  Indices positions;
  positions.reserve(size * order_.size());
  for (size_t e = 0; e < size; ++e) {
    for (const size_t row : order_)
      positions.push_back(value.column_per_row ? e * table_.rows + row : row * size + e);
  }
  own.node = step_of(gather(value.node, positions));
  if (value.shape.size() == 2) own.carry_labels(value.column_labels);
  columns_[own.node] = value.uses;
  return own;
}

Node RowSteps::step_of(Node sequence) {
  // Named by the sequence, so that candidates with equal formulas get one and the same scan.
  const Node slice = sequence.graph().input(fmt::format("[step] {}", sequence.data().digest),
                                            sequence.size() / order_.size());
  if (std::ranges::count(slices_, slice) == 0) {
    slices_.push_back(slice);
    sequences_.push_back(sequence);
  }
  return slice;
}

Scan RowSteps::begun() const {
  return {.steps = order_.size(), .slices = slices_, .sequences = sequences_};
}

bool RowSteps::reads(const Datum* column) const {
  return std::ranges::any_of(
      columns_, [&](const auto& one) { return std::ranges::count(one.second, column) > 0; });
}

void RowSteps::refuse_gaps_under(const std::vector<Node>& formulas) const {
  std::vector<const Datum*> used, tested;
  for (const Node node : ancestors(formulas)) {
    if (columns_.contains(node)) append(used, columns_.at(node));
    if (node.op() == Op::is_nan && columns_.contains(node.argument(0)))
      append(tested, columns_.at(node.argument(0)));
  }
  for (const size_t row : order_) {
    const auto has_gap = [row](const Datum* column) { return has_gap_at(column, row); };
    const auto gap = std::ranges::find_if(used, has_gap);
    if (gap == used.end() || std::ranges::any_of(tested, has_gap)) continue;
    (*gap)->fail_at(row, fmt::format("the value is missing, and the recurrence needs it; say what "
                                     "happens then, as in ifelse(is_missing({}), …, …)",
                                     (*gap)->name));
  }
}

}  // namespace retrodict::impl
