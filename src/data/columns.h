#pragma once

#include "data/layout.h"
#include "data/table.h"

namespace retrodict::impl {

/// Reads each column as numbers, dates, truth values or text. Their names are left empty.
std::vector<Column> read_columns(const Sheet& sheet, const TableLayout& layout,
                                 const Format& format);

}  // namespace retrodict::impl
