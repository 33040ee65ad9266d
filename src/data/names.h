#pragma once

#include "data/table.h"

namespace retrodict::impl {

/// Gives each column a name that formulas can spell, from its header or from `renames`, the table
/// `columns`. Columns that cannot be told apart get a fault.
void name_columns(Table& table, const ConfigNode& renames);

}  // namespace retrodict::impl
