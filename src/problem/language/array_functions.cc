#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "problem/language/implicit.h"

namespace retrodict::impl {
namespace {

using Operands = Function::Arguments;

size_t extent_of(const Operand& value, std::string_view what, const SourceLocation& place) {
  const Node node = value.numbers(place);
  const double extent = node.is_constant() && node.size() == 1 ? node.values()[0] : kNaN;
  if (!(extent >= 1) || extent != std::floor(extent))
    place.fail(fmt::format("{} must be a constant whole number, at least 1", what));
  check_size(extent, place);
  return static_cast<size_t>(extent);
}

Node vector_of(const Operand& value, std::string_view function, size_t least,
               const SourceLocation& place) {
  const Node node = whole_of(value, place);
  if (value.shape.size() > 1 || node.size() < least) {
    place.fail(fmt::format("{} takes a vector{}, not {}", function,
                           least > 1 ? " of two elements or more" : "", value.describe()));
  }
  return node;
}

/// The same rows and labels, with other values.
Operand alongside(const Operand& x, Node node) {
  return {.node = node,
          .shape = x.shape,
          .labels = x.labels,
          .uses = x.uses,
          .labels_carried = x.labels_carried};
}

/// A vector state is summed at each row of the data, as it is at each moment in a rate.
Operand summed(const Operand& x, bool averaged, const SourceLocation& place) {
  const size_t count = x.column_per_row ? x.shape[0] : x.size();
  const double divisor = averaged ? static_cast<double>(count) : 1;
  if (!x.column_per_row) return {sum(whole_of(x, place)) / divisor};
  Graph& graph = x.node.graph();
  return combine("@", {graph.constant(Vector(count, 1 / divisor)), {count}}, x, place, graph);
}

Operand running_sum(const Operands& x, const SourceLocation& place) {
  return alongside(x[0], cumsum(vector_of(x[0], "cumsum", 1, place)));
}

Operand differences(const Operands& x, const SourceLocation& place) {
  const Node node = vector_of(x[0], "diff", 2, place);
  const size_t count = node.size() - 1;
  return {slice(node, 1, count) - slice(node, 0, count), {count}};
}

Operand standard_deviation(const Operands& x, const SourceLocation& place) {
  const Node node = vector_of(x[0], "sd", 2, place);
  const auto count = static_cast<double>(node.size());
  return {sqrt(sum(square(node - sum(node) / count)) / (count - 1))};
}

/// The greatest element, or 0 if that is infinite: a shift under which no exponential overflows.
Node shift_of(Node x) {
  const Node most = fold_elements(Op::max, x);
  return select(less(abs(most), kInfinity), most, 0);
}

Operand log_sum_exp(const Operands& x, const SourceLocation& place) {
  const Node node = vector_of(x[0], "logsumexp", 1, place), shift = shift_of(node);
  return {shift + log(sum(exp(node - shift)))};
}

Node softmax_of_rows(Node node, size_t rows, size_t cols) {
  const Node by_column = transpose(node, rows, cols);
  Node most = slice(by_column, 0, rows);
  for (size_t c = 1; c < cols; ++c) most = max(most, slice(by_column, c * rows, rows));
  Indices row_of_cell(rows * cols);
  for (size_t i = 0; i < row_of_cell.size(); ++i) row_of_cell[i] = i / cols;
  const Node terms = exp(node - gather(most, row_of_cell));
  const Node totals = matmul(terms, node.graph().constant(Vector(cols, 1.0)), rows, cols, 1);
  return terms / gather(totals, row_of_cell);
}

/// Of a matrix, each row on its own; of a vector state, at each row of the data.
Operand softmax(const Operands& x, const SourceLocation& place) {
  if (x[0].shape.size() < 2) {
    const Node node = whole_of(x[0], place), terms = exp(node - shift_of(node));
    return alongside(x[0], terms / sum(terms));
  }
  const Node node = x[0].numbers(place);
  const size_t n = x[0].shape[0], m = x[0].shape[1];
  Operand result = spread_together(x, place);
  result.node = x[0].column_per_row ? transpose(softmax_of_rows(transpose(node, n, m), m, n), m, n)
                                    : softmax_of_rows(node, n, m);
  return result;
}

Operand sum_by_group(const Operands& x, const SourceLocation& place) {
  const Node node = vector_of(x[0], "sum_by", 1, place);
  const Datum* groups = x[1].datum;
  if (groups == nullptr || x[1].shape.size() != 1 || x[1].on_new_rows)
    place.fail("sum_by takes values and the column of their groups, as in sum_by(y, site)");
  spread_together({x[0], x[1]}, place);
  const Labels labels = distinct_labels(*groups);
  std::unordered_map<std::string_view, size_t> position;
  for (const std::string& label : *labels) position.emplace(label, position.size());
  Vector positions(groups->size());
  for (size_t row = 0; row < positions.size(); ++row)
    positions[row] = position.at(groups->label(row));
  return {scatter(node, node.graph().constant(std::move(positions)), labels->size()),
          {labels->size()},
          labels};
}

Operand sums_along(const Operand& x, size_t axis, const SourceLocation& place) {
  if (x.shape.size() != 2)
    place.fail(fmt::format("this takes a matrix, not {}; `sum` adds up a vector", x.describe()));
  Graph& graph = x.numbers(place).graph();
  const Operand ones{graph.constant(Vector(x.shape[axis], 1.0)), {x.shape[axis]}};
  return axis == 0 ? combine("@", ones, x, place, graph) : combine("@", x, ones, place, graph);
}

Operand linspace(const Operands& x, const SourceLocation& place) {
  if (x[0].size() != 1 || x[1].size() != 1) place.fail("the ends of linspace must be scalars");
  Vector shares(extent_of(x[2], "the count", place));
  for (size_t i = 1; i < shares.size(); ++i) shares[i] = i / (shares.size() - 1.0);
  const Node share = x[2].node.graph().constant(shares);
  return {(1 - share) * x[0].numbers(place) + share * x[1].numbers(place), {shares.size()}};
}

Operand reshaped(const Operands& x, const SourceLocation& place) {
  const Indices shape{extent_of(x[1], "the number of rows", place),
                      extent_of(x[2], "the number of columns", place)};
  if (shape[0] * shape[1] != x[0].size()) {
    place.fail(fmt::format("{} cannot fill a {} × {} matrix", x[0].describe(), shape[0], shape[1]));
  }
  return {whole_of(x[0], place), shape};
}

Operand diag(const Operands& x, const SourceLocation& place) {
  const SparseNode* sparse = sparse_of(x[0]);
  const Node node = sparse ? Node{} : whole_of(x[0], place);
  const Indices& shape = x[0].shape;
  if (shape.size() < 2) {
    Operand matrix = node.size() > kMostFormedRows
                         ? implicit_operand({SparseNode::diagonal(node)})
                         : Operand{diagonal_matrix(node), {node.size(), node.size()}};
    matrix.carry_labels(x[0].labels, x[0].labels);
    return matrix;
  }
  if (shape[0] != shape[1]) place.fail(fmt::format("diag cannot take {}", x[0].describe()));
  Operand entries{sparse ? diagonal(*sparse) : diagonal(node, shape[0]), {shape[0]}};
  if (same_labels(x[0].labels, x[0].column_labels)) entries.carry_labels(x[0].labels);
  return entries;
}

Operand transposed(const Operands& x, const SourceLocation& place) {
  if (const SparseNode* sparse = sparse_of(x[0])) {
    Operand result = implicit_operand({transpose(*sparse)});
    result.carry_labels(x[0].column_labels, x[0].labels);
    return result;
  }
  const Node node = x[0].numbers(place);
  if (x[0].shape.size() < 2) return x[0];
  const Indices& shape = x[0].shape;
  Operand result{
      transpose(node, shape[0], shape[1]), {shape[1], shape[0]}, {}, x[0].uses, x[0].on_new_rows};
  result.carry_labels(x[0].column_labels, x[0].labels);
  return result;
}

Operand identity_matrix(const Operands& x, const SourceLocation& place) {
  const size_t size = extent_of(x[0], "the size", place);
  return diag({{x[0].node.graph().constant(Vector(size, 1.0)), {size}}}, place);
}

}  // namespace

std::vector<Function> array_functions() {
  using Place = const SourceLocation&;
  return {
      {"sum", 1, 1, [](const Operands& x, Place place) { return summed(x[0], false, place); }},
      {"mean", 1, 1, [](const Operands& x, Place place) { return summed(x[0], true, place); }},
      {"sd", 1, 1, standard_deviation},
      {"logsumexp", 1, 1, log_sum_exp},
      {"softmax", 1, 1, softmax},
      {"cumsum", 1, 1, running_sum},
      {"diff", 1, 1, differences},
      {"sum_by", 2, 2, sum_by_group},
      {"row_sums", 1, 1, [](const Operands& x, Place place) { return sums_along(x[0], 1, place); }},
      {"column_sums", 1, 1,
       [](const Operands& x, Place place) { return sums_along(x[0], 0, place); }},
      {"linspace", 3, 3, linspace},
      {"identity", 1, 1, identity_matrix},
      {"reshape", 3, 3, reshaped},
      {"flatten", 1, 1,
       [](const Operands& x, Place place) {
         return Operand{whole_of(x[0], place), {x[0].size()}};
       }},
      {"diag", 1, 1, diag, true},
      {"transpose", 1, 1, transposed, true}};
}

}  // namespace retrodict::impl
