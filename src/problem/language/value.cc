#include "problem/language/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"

namespace retrodict::impl {
namespace {

void inherit_uses(Operand& result, const Operand& operand) {
  for (const Datum* datum : operand.uses) {
    if (std::ranges::count(result.uses, datum) == 0) result.uses.push_back(datum);
  }
  result.on_new_rows = result.on_new_rows || operand.on_new_rows;
}

/// The labels along one axis of the operands that have this shape; none if they differ.
Labels agreed_labels(const std::vector<Operand>& operands, const Indices& shape,
                     Labels Operand::* axis) {
  Labels agreed;
  for (const Operand& operand : operands) {
    if (!(operand.*axis) || operand.shape != shape) continue;
    if (agreed && !same_labels(agreed, operand.*axis)) return {};
    agreed = operand.*axis;
  }
  return agreed;
}

Node truth(Node x) { return 1 - equal(x, 0); }

Node arithmetic(const std::string& symbol, Node a, Node b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "^") return pow(a, b);
  if (symbol == "<") return less(a, b);
  if (symbol == ">") return less(b, a);
  if (symbol == "<=") return less_equal(a, b);
  if (symbol == ">=") return less_equal(b, a);
  if (symbol == "==") return equal(a, b);
  if (symbol == "!=") return 1 - equal(a, b);
  // False settles an `and`, and true an `or`, even where the other side is not a number.
  return symbol == "and" ? times(truth(a), truth(b)) : 1 - times(equal(a, 0), equal(b, 0));
}

Node same_text(const Operand& a, const Operand& b, const SourceLocation& place, Graph& graph) {
  const auto cell = [&](const Operand& value, size_t row) {
    if (value.text) return *value.text;
    if (value.datum == nullptr) place.fail("text can be compared only with a column or other text");
    return value.datum->label(value.datum->size() == 1 ? 0 : row);
  };
  Vector same(std::max(a.datum ? a.datum->size() : 1, b.datum ? b.datum->size() : 1));
  for (size_t row = 0; row < same.size(); ++row) same[row] = cell(a, row) == cell(b, row) ? 1 : 0;
  const Node row = a.row ? a.row : b.row;
  return row ? gather(graph.constant(std::move(same)), row) : graph.constant(std::move(same));
}

Operand matrix_product(const Operand& a, const Operand& b, const SourceLocation& place) {
  const Node left = a.numbers(place);
  const Node right = b.numbers(place);
  if (a.shape.empty() || b.shape.empty() || a.shape.back() != b.shape.front()) {
    place.fail(
        fmt::format("the shapes do not fit a matrix product: {} @ {}", a.describe(), b.describe()));
  }
  Operand result{.shape = {a.shape.begin(), a.shape.end() - 1}};
  result.shape.insert(result.shape.end(), b.shape.begin() + 1, b.shape.end());
  const size_t inner = a.shape.back();
  const size_t rows = a.size() / inner;
  const size_t cols = b.size() / inner;
  check_size(static_cast<double>(rows) * cols, place);
  for (const Operand* operand : {&a, &b}) {
    const bool mixes_rows =
        !operand->uses.empty() && operand->uses[0]->size() == inner && !operand->column_per_row;
    if (mixes_rows) refuse_gaps(*operand);
    if (operand->shape.size() == 1 && operand->on_new_rows) {
      place.fail("this product mixes the rows of the data, so it has no value at new inputs");
    }
    if (operand->shape.size() == 2) inherit_uses(result, *operand);
  }
  result.column_per_row = b.column_per_row && a.shape.size() == 2;
  result.node = matmul(left, right, rows, inner, cols);
  if (a.shape.size() == 2) {
    result.carry_labels(a.labels, b.column_labels);
  } else {
    result.carry_labels(b.column_labels);
  }
  return result;
}

}  // namespace

size_t Operand::size() const {
  size_t size = 1;
  for (const size_t extent : shape) size *= extent;
  return size;
}

Node Operand::numbers(const SourceLocation& place) const {
  if (node) return node;
  if (datum == nullptr)
    place.fail("text cannot stand here; it can be compared, or used as an index");
  if (!datum->column.fault.empty()) throw InputError(datum->column.fault);
  place.fail(fmt::format("'{}' is a column of text, such as '{}', and numbers are needed here",
                         datum->name, datum->label(0)));
}

std::string Operand::describe() const {
  if (shape.empty()) return "a scalar";
  if (shape.size() == 1) return fmt::format("a vector of length {}", shape[0]);
  return fmt::format("a {} × {} matrix", shape[0], shape[1]);
}

std::vector<std::string> Operand::element_names(const std::string& name) const {
  if (shape.empty()) return {name};
  std::vector<std::string> names;
  const auto subscript = [](const Labels& axis, size_t i) {
    return axis ? (*axis)[i] : std::to_string(i + 1);
  };
  for (size_t i = 0; i < size(); ++i) {
    names.push_back(shape.size() == 1
                        ? fmt::format("{}[{}]", name, subscript(labels, i))
                        : fmt::format("{}[{},{}]", name, subscript(labels, i / shape[1]),
                                      subscript(column_labels, i % shape[1])));
  }
  return names;
}

Operand value_of(const Datum& datum, Graph& graph) {
  Operand value{.shape = datum.shape, .datum = &datum};
  if (!datum.column.numbers.empty()) value.node = graph.constant(datum.column.numbers);
  if (datum.table) value.uses = {&datum};
  return value;
}

Operand row_of(const Datum& datum, Node row) {
  Operand value = value_of(datum, row.graph());
  if (value.node) value.node = gather(value.node, row);
  value.shape = {};
  value.row = row;
  return value;
}

Operand spread_together(const std::vector<Operand>& operands, const SourceLocation& place) {
  Operand result;
  for (const Operand& operand : operands) {
    if (result.size() > 1 && operand.size() > 1 && operand.shape != result.shape) {
      place.fail(
          fmt::format("the lengths differ: {} meets {}", result.describe(), operand.describe()));
    }
    if (result.size() == 1 && (operand.size() > 1 || operand.shape.size() > result.shape.size())) {
      result.shape = operand.shape;
    }
    inherit_uses(result, operand);
    result.column_per_row = result.column_per_row || operand.column_per_row;
  }
  for (const Operand& operand : operands) {
    if (result.on_new_rows && !operand.on_new_rows && operand.size() > 1) {
      place.fail(fmt::format("{} has no value at the new inputs", operand.describe()));
    }
    if (!operand.labels || operand.labels_carried || operand.shape != result.shape) continue;
    if (result.labels && !same_labels(result.labels, operand.labels)) {
      place.fail("these vectors belong to different groups; index each by its column first");
    }
    result.labels = operand.labels;
  }
  if (!result.labels) {
    result.carry_labels(agreed_labels(operands, result.shape, &Operand::labels),
                        agreed_labels(operands, result.shape, &Operand::column_labels));
  }
  return result;
}

void refuse_gaps(const Operand& value) {
  for (const Datum* datum : value.uses) {
    const Vector& numbers = datum->column.numbers;
    const auto gap = std::ranges::find_if(numbers, [](double x) { return std::isnan(x); });
    if (gap != numbers.end()) {
      datum->fail_at(gap - numbers.begin(),
                     "the value is missing, and a formula needs the whole column; fill it in, or "
                     "leave the row out with 'where'");
    }
  }
}

void check_size(double elements, const SourceLocation& place) {
  if (elements > kMaxElements) {
    place.fail(fmt::format("this would have {:.0f} elements, and the limit on size is {}", elements,
                           kMaxElements));
  }
}

Operand combine(const std::string& symbol, const Operand& a, const Operand& b,
                const SourceLocation& place, Graph& graph) {
  if (symbol == "@") return matrix_product(a, b, place);
  Operand result = spread_together({a, b}, place);
  const bool textual = a.text || b.text || (!a.node && !b.node);
  if (textual && (symbol == "==" || symbol == "!=")) {
    const Node same = same_text(a, b, place, graph);
    result.node = symbol == "==" ? same : 1 - same;
  } else {
    const Node left = a.numbers(place);
    result.node = arithmetic(symbol, left, b.numbers(place));
  }
  return result;
}

Operand make_list(const std::vector<Operand>& items, const SourceLocation& place) {
  if (items.empty()) place.fail("a list cannot be empty");
  Operand result;
  std::vector<Node> parts;
  double size = 0;
  bool rows = true;
  for (const Operand& item : items) {
    if (item.shape.size() > 1) place.fail("a list holds scalars and vectors, not matrices");
    parts.push_back(item.numbers(place));
    size += item.size();
    rows = rows && !item.shape.empty() && item.shape == items[0].shape;
    inherit_uses(result, item);
  }
  check_size(size, place);
  result.node = concatenate(parts);
  result.shape = rows ? Indices{items.size(), items[0].size()} : Indices{result.node.size()};
  if (rows) result.carry_labels({}, agreed_labels(items, items[0].shape, &Operand::labels));
  return result;
}

}  // namespace retrodict::impl
