#pragma once

// What a formula stands for: a node with a shape. These operations check users' shapes, and throw
// InputError at the place given.

#include "formula/build.h"
#include "problem/sources.h"

namespace retrodict::impl {

struct ImplicitMatrix;

using Labels = std::shared_ptr<const std::vector<std::string>>;

struct Operand {
  Node node;      ///< unset for text
  Indices shape;  ///< none for a scalar, a length, or rows and columns
  Labels labels;  ///< of a vector's elements or a matrix's rows, one for each group
  std::vector<const Datum*> uses;   ///< the columns that it varies with, row by row
  bool on_new_rows = false;         ///< it varies with the inputs of a prediction
  bool column_per_row = false;      ///< a vector state: a matrix with a column for each row of data
  const Datum* datum = nullptr;     ///< where it is a column itself, and so can pick by label
  Node row;                         ///< where it stands for one row of that column: which, from 0
  std::optional<std::string> text;  ///< where it is a text in quotes
  Labels column_labels;
  /// The labels came through a matrix. They then give way to any others, and to an index that holds
  /// something else.
  bool labels_carried = false;
  /// In place of the node. A scope gives such an operand only to those that ask: see implicit.h.
  std::shared_ptr<const ImplicitMatrix> implicit;

  void carry_labels(Labels first, Labels second = {}) {
    labels = std::move(first);
    column_labels = std::move(second);
    labels_carried = true;
  }
  size_t size() const;
  /// The node, or the error that says why these are not numbers.
  Node numbers(const SourceLocation& place) const;
  /// "a vector of length 3"
  std::string describe() const;
  /// `name` with each element's index or label.
  std::vector<std::string> element_names(const std::string& name) const;
};

Operand value_of(const Datum& datum, Graph& graph);
/// One row of a column, chosen by a node.
Operand row_of(const Datum& datum, Node row);

/// The shape, labels and uses of an element-wise result, still with no node.
Operand spread_together(const std::vector<Operand>& operands, const SourceLocation& place);
/// Refuses a gap in any column that `value` uses, for an operation that mixes its rows.
void refuse_gaps(const Operand& value);
void check_size(double elements, const SourceLocation& place);

Operand combine(const std::string& symbol, const Operand& a, const Operand& b,
                const SourceLocation& place, Graph& graph);
Operand make_list(const std::vector<Operand>& items, const SourceLocation& place);

/// The distinct labels of a column, in order of first appearance.
Labels distinct_labels(const Datum& datum);
/// Whether both are set, and equal.
inline bool same_labels(const Labels& a, const Labels& b) { return a && b && (a == b || *a == *b); }

}  // namespace retrodict::impl
