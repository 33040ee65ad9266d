#pragma once

#include "data/layout.h"

namespace retrodict::impl {

/// Between runs of spaces a blank cell leaves no mark but its place. This puts each cell of a short
/// row in the column under which it stands, or else adds a doubt. It also joins the words of a
/// header such as "Time (s)   Body mass".
void align_cells(Sheet& sheet, std::optional<Sheet::Row>& header, TableLayout& layout);

}  // namespace retrodict::impl
