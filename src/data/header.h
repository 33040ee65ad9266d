#pragma once

// Which line is the header: the one that holds the names which the problem uses.

#include "data/shape.h"

namespace retrodict::impl {

/// Takes the sheet's rows, and sets its comments aside.
TableSearch start_search(Sheet& sheet, const Format& format, const WantedNames& wanted,
                         std::vector<Sheet::Row>& commented_data);

/// The table whose header holds the most of the wanted names. Where no header holds any, it is the
/// largest table. Throws InputError if there is none, or if several hold the names.
Block find_block(const TableSearch& search);

/// Every table that can be told by its shape alone, in the file's order.
std::vector<Block> list_blocks(const TableSearch& search);

}  // namespace retrodict::impl
