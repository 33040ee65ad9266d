#pragma once

// Choosing what to draw an observed name against.

#include "problem/problem.h"

namespace retrodict::impl {

/// Rows that share the values of some columns.
struct RowGroup {
  std::string label;  ///< "dose = 5, sex = f"
  Indices rows;
};

/// In order of first appearance. With no columns, all the rows are one group with no label.
std::vector<RowGroup> group_rows(const std::vector<const Column*>& columns, const Indices& rows);

/// `count` of more groups, evenly spaced in the order of their mean `data`, with both extremes.
std::vector<RowGroup> spanning_sample(const std::vector<RowGroup>& groups, const Vector& data,
                                      size_t count);

bool varies_within(const Column& column, const std::vector<RowGroup>& groups);

/// The columns that could be a curve's axis, those with the most distinct values first.
std::vector<const Column*> axis_candidates(const std::vector<const Column*>& columns,
                                           const Indices& rows);

/// The table and the column of an observed name; nulls where it is no column.
std::pair<const Table*, const Column*> find_home(const Problem& problem,
                                                 const std::string& observed);

/// The first other column of its table that rises from row to row, as the place or time of a
/// field's readings does; null if there is none.
const Column* position_column(const Problem& problem, const std::string& observed);

/// Those rows of a column. One from a shorter table is read round and round.
Column rows_of(const Column& column, const Indices& rows);

/// Its header, or for dates "days since" the earliest.
std::string axis_label(const Column& column);

}  // namespace retrodict::impl
