#pragma once

#include "data/layout.h"

namespace retrodict::impl {

/// Drops or keeps the rows that seem to sum up the others, as `format.totals` says. Where it does
/// not say, such a row is an InputError. `span` is the table's first column and the one past it.
void settle_totals(const Sheet& sheet, std::pair<size_t, size_t> span, const Format& format,
                   TableLayout& layout);

}  // namespace retrodict::impl
