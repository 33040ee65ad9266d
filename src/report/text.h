#pragma once

// Numbers and users' text, as people read them.

#include <string>
#include <string_view>
#include <vector>

#include "contract/inference.h"

namespace retrodict::impl {

/// `text` with every character that could steer a terminal spelled out. Line feeds are kept.
std::string printable(std::string_view text);
/// The same, on one line.
std::string printable_line(std::string_view text);
/// The columns that `text` takes on a terminal.
size_t text_columns(std::string_view text);
/// `text` cut to at most `columns` by dropping its middle.
std::string shortened(std::string_view text, size_t columns);
/// `text` broken at spaces for a terminal; later lines are indented by `indent`.
std::string wrapped(std::string_view text, size_t indent = 0);

enum class Ink { bold, faint, good, warning, bad };
std::string inked(std::string_view text, Ink ink, bool colour);

/// Stands for a number that is not known.
inline constexpr std::string_view kUnknownText = "–";

/// To `digits` significant digits, in plain notation where that is short: 0.0123, 4560, 1.2e-9.
std::string number_text(double value, int digits = 3);
/// `value` down to the place of the last of `scale`'s first `digits` digits.
std::string number_text_at(double value, double scale, int digits = 2);
/// "−49.431 ± 0.006"
std::string estimate_text(const Estimate& estimate);
/// exp(`logarithm`), which may lie far outside the range of a double.
std::string exponential_text(double logarithm);
/// A probability as a percentage that is never rounded to 0 or 100.
std::string percent_text(double probability);
/// "12,400"
std::string count_text(size_t count);
/// "1 row", "12 rows"
std::string counted(size_t count, std::string_view noun, std::string_view plural = {});
/// "a, b and c"; past `most` items, "a, b and 7 more".
std::string listed(const std::vector<std::string>& items, size_t most = 4);

/// "eta" of "eta[3]", and "3" of it; a scalar's subscript is empty.
std::string_view stem_of(std::string_view name);
std::string_view subscript_of(std::string_view name);

}  // namespace retrodict::impl
