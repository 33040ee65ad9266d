#pragma once

#include "data/layout.h"
#include "data/table.h"

namespace retrodict::impl {

/// Reads each column as numbers, dates, truth values or text, and adds to the layout's doubts.
/// Their names are left empty. `labels` picks the columns that name groups.
std::vector<Column> read_columns(const Sheet& sheet, TableLayout& layout, const Format& format,
                                 const WantedNames& labels);

}  // namespace retrodict::impl
