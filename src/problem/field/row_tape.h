#pragma once

#include "formula/tape.h"
#include "linalg/field/memo.h"
#include "problem/model.h"

namespace retrodict::impl {

/// A tape over batches that have a row for each field, at one value of the other parameters. It is
/// compiled when it is first run.
class RowTape {
 public:
  /// The caller holds the graph's mutex. `others` has the parameters that are not the field.
  RowTape(const Model& others, const std::vector<Node>& inputs, const std::vector<Node>& outputs);

  /// An input with a single row serves every row of the others.
  std::vector<Matrix> operator()(const Vector& theta,
                                 std::initializer_list<const Matrix*> inputs = {}) const;
  /// For one row.
  double nanoseconds() const { return tape().block_nanoseconds(1); }

 private:
  const Tape& tape() const;

  std::vector<Node> inputs_, outputs_;
  Indices sizes_;  ///< of the inputs, and then of the outputs
  Graph& graph_;
  Lazy<Tape> tape_;
};

inline Matrix as_row(Vector values) {
  const size_t size = values.size();
  return {1, size, std::move(values)};
}

inline Vector row_of(const Matrix& rows, size_t k) {
  return {rows.row(k).begin(), rows.row(k).end()};
}

}  // namespace retrodict::impl
