#pragma once

#include "data/sheet.h"

namespace retrodict::impl {

/// Drops or keeps the rows that seem to sum up the others, as `format.totals` says. Where it does
/// not say, such a row is an InputError.
void settle_totals(const Sheet& sheet, Rows& rows, const Format& format);

}  // namespace retrodict::impl
