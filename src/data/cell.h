#pragma once

// What one cell of a data file says.

#include <optional>
#include <string>
#include <string_view>

namespace retrodict::impl {

/// Without the spaces around it, no-break and ideographic ones included.
std::string_view trim(std::string_view text);
/// With Latin, Greek and Cyrillic letters in lower case.
std::string fold_case(std::string_view text);
/// In quotes for a message: shortened, and with no control characters.
std::string quote_cell(std::string_view cell);

/// Empty, or one of the usual spellings of a missing value.
bool is_missing(std::string_view cell);

/// How many characters a UTF-8 text has.
size_t count_characters(std::string_view text);
/// Whether a digit comes first, or after a sign or a point.
bool starts_with_digit(std::string_view cell);
/// Whether it says only that a value lay past a limit, as "<0.1" and "BLQ" do.
bool is_censored(std::string_view cell);

/// The cell's value where `decimal` is the decimal mark. The other mark, a space or an apostrophe
/// may stand between thousands.
std::optional<double> read_number(std::string_view cell, char decimal);
/// A number under either decimal mark.
bool is_number(std::string_view cell);
/// 1 for true or yes, 0 for false or no.
std::optional<double> read_truth(std::string_view cell);

}  // namespace retrodict::impl
