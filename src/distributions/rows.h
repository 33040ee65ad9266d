#pragma once

// Arithmetic along the rows of a matrix, for laws that give each row its own vector.

#include "formula/build.h"

namespace retrodict::impl {

/// A matrix stored by rows. A vector is one row.
struct RowVectors {
  Node values;
  size_t width = 1;

  size_t count() const { return values.size() / width; }
  RowVectors columns(const Indices& chosen) const;
  RowVectors columns(size_t first, size_t number) const;
  RowVectors rows(const Indices& chosen) const;
  /// From each row, the element at a position from 0. A single row serves any number of positions.
  Node at(Node positions) const;

  Node sums() const;
  RowVectors running_sums() const;
  /// For each element but a row's last, the sum of those after it.
  RowVectors sums_after() const;
};

/// Rows of that width, each filled with one element of `values`.
Node fill_rows(Node values, size_t width);
/// That many copies of `row`, one under another.
Node repeat_row(Node row, size_t count);
/// Side by side. All have the same number of rows.
RowVectors join_columns(const std::vector<RowVectors>& parts);

/// L z for each row z, where L is lower triangular.
Node colour_rows(Node factor, const RowVectors& white);
/// L⁻¹ x for each row x.
Node whiten_rows(Node factor, const RowVectors& offsets);

}  // namespace retrodict::impl
