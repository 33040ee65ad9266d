#pragma once

// Formulas that see one row of a table at a time.

#include <map>

#include "formula/loops/scan.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

/// Rows that a scope sees as whole columns.
struct RowTable {
  Scope& scope;
  std::string name;  ///< of the table
  size_t rows = 0;
  bool predicted = false;  ///< they are those of [predict]

  /// Whether it has an element, or a vector, for each of these rows.
  bool runs_along(const Operand& value) const;
};

/// Some of those rows, as the steps of a scan.
class RowSteps {
 public:
  /// `data` is the same table at the data's own rows. What uses one of `moving` is worked out at
  /// each step.
  RowSteps(const RowTable& table, const RowTable& data, Indices order, std::set<std::string> moving)
      : table_(table), data_(data), order_(std::move(order)), moving_(std::move(moving)) {}

  /// A scope in which a column is the step's own value. It asks `first` before anything else.
  Scope& view(Lookup first);
  /// The step's own part of what runs along the rows; anything else as it is.
  Operand at_step(Operand value);
  /// An input that stands for one step of a sequence.
  Node step_of(Node sequence);
  /// With the steps and every sequence so far.
  Scan begun() const;

  /// Refuses a gap in a column that `formulas` use, unless they test a column that has one there.
  void refuse_gaps_under(const std::vector<Node>& formulas) const;
  bool reads_forward_model() const { return reads_forward_model_; }
  bool reads(const Datum* column) const;

 private:
  std::optional<Operand> named(const std::string& name, const SourceLocation& place);
  /// An index or a sum over rows, such as `a[site]` or `mean(x)`, is worked out on whole columns.
  std::optional<Operand> on_columns(const Expression& expression);
  std::optional<Operand> on_data(const Expression& expression) const;

  const RowTable& table_;
  const RowTable& data_;
  Indices order_;
  std::set<std::string> moving_;
  std::deque<Scope> views_;
  std::vector<Node> slices_, sequences_;
  std::map<Node, std::vector<const Datum*>> columns_;  ///< behind each slice
  bool reads_forward_model_ = false;
};

}  // namespace retrodict::impl
