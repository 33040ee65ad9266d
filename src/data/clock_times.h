#pragma once

#include <functional>
#include <span>

#include "data/format.h"
#include "data/table.h"

namespace retrodict::impl {

/// Times with no date start again at midnight, and dates with no year at New Year. Where a column
/// of either goes backwards, this does as `format.midnight` says. If that says nothing, the column
/// gets a fault where its times run on evenly across midnight, and otherwise a doubt is added.
/// `used` are the table's columns that the problem uses; `at` puts a row's place before a message.
void settle_clock_times(std::span<Column* const> used, const Format& format,
                        const std::function<std::string(size_t row, std::string_view)>& at,
                        std::vector<std::string>& doubts);

}  // namespace retrodict::impl
