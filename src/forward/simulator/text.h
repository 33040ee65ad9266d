#pragma once

// The text that passes between retrodict and simulators.

#include <filesystem>
#include <optional>

#include "core/config_node.h"

namespace retrodict::impl {

std::string_view without_margins(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
/// Whether the bytes are raw numbers or the like, as against text with a stray null.
bool is_binary(std::string_view bytes);
std::vector<std::string_view> lines_of(std::string_view text);
std::optional<std::string> file_contents(const std::filesystem::path& file);

/// The shortest exact decimal, always with a point: Fortran scales a field that has none.
std::string real_text(double value);
/// "[1.0, 2.5]"
std::string real_list_text(std::span<const double> values);

/// Takes a number from the front of `text`, as C or Fortran writes it: 1.5e3, +.5, 1.5D+03,
/// 1.5-100, NaN, Infinity. A field of asterisks, Fortran's overflow, is NaN.
std::optional<double> take_number(std::string_view& text);

/// JSON in which a number may be anything that `take_number` reads, and null is NaN. A number
/// that is not finite becomes text, which `append_flattened` reads back.
std::optional<ConfigNode> parse_json(std::string_view text);
std::string json_text(const ConfigNode& entry);
std::string json_string(const std::string& text);
/// Appends a number, or the numbers of nested lists. False where there is anything else.
bool append_flattened(const ConfigNode& entry, Vector& values);

/// The last few lines of a program's output as one short line of printable text.
std::string ending_of(std::string_view output);

}  // namespace retrodict::impl
