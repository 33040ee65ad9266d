#pragma once

// Cells that were cut in the wrong place, and left the table its shape.

#include "data/layout.h"

namespace retrodict::impl {

/// Throws InputError where two stray quotes have made one cell of the rows between them.
void refuse_swallowed_rows(const Sheet& sheet, const TableLayout& layout);

/// Finds a number such as 1,250 that the separator has cut in two, so that its row reaches into a
/// column which the problem does not use. That is an InputError where the column has no header or
/// the row is longer than the rest, and otherwise a doubt.
void check_spills(const Sheet& sheet, const Sheet::Row& header, TableLayout& layout);

}  // namespace retrodict::impl
