#pragma once

#include <optional>
#include <string>
#include <vector>

namespace retrodict::impl {

struct Moment {
  double seconds = 0;  ///< since 1970; for a time with no date, since midnight
  bool zoned = false;  ///< the cell gave its offset from UTC
};

/// The strptime formats that are tried unasked. The empty one stands for a time with no date.
const std::vector<std::string>& date_formats();

/// Reads a date in `format`, and any time of day and offset from UTC that follow it. The day may
/// end at 24:00, and a time with no date may run on past it.
std::optional<Moment> read_moment(std::string_view cell, const std::string& format);

/// A date or time in one of `date_formats`.
bool is_moment(std::string_view cell);
/// A time that states its days, as "1 days 12:00:00" does. It has a zero of its own.
bool is_duration(std::string_view cell);
/// A date, a time or a number.
bool is_value(std::string_view cell);

}  // namespace retrodict::impl
