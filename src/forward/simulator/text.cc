#include "forward/simulator/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

namespace retrodict::impl {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kDigits = "0123456789";

size_t count_leading(std::string_view text, std::string_view characters) {
  return std::min(text.find_first_not_of(characters), text.size());
}

/// The length of the Fortran exponent, "D+03" or "-100", with which `text` starts; else 0.
size_t fortran_exponent_length(std::string_view text) {
  const size_t letter = text.starts_with('D') || text.starts_with('d') ? 1 : 0;
  const size_t sign = count_leading(text.substr(letter, 1), "+-");
  const size_t digits = count_leading(text.substr(letter + sign), kDigits);
  const size_t length = letter + sign + digits;
  if (letter == 1) return digits > 0 ? length : 0;
  return sign == 1 && digits == 3 && !text.substr(length).starts_with('.') ? length : 0;
}

std::string with_standard_numbers(std::string_view text) {
  std::string standard;
  for (bool quoted = false; !text.empty();) {
    if (const auto number = quoted ? std::nullopt : take_number(text)) {
      standard += std::isfinite(*number) ? real_text(*number) : fmt::format("\"{}\"", *number);
      standard += ' ';
      continue;
    }
    const size_t length = quoted && text[0] == '\\' && text.size() > 1 ? 2 : 1;
    if (text[0] == '"') quoted = !quoted;
    standard += text.substr(0, length);
    text.remove_prefix(length);
  }
  return standard;
}

ConfigNode entry_from(const Json& json, size_t depth) {
  constexpr size_t kDeepest = 64;
  if (json.is_number()) return ConfigNode::of(json.get<double>());
  if (json.is_null() || depth > kDeepest) return ConfigNode::of(kNaN);
  if (json.is_boolean()) return ConfigNode::of_flag(json.get<bool>());
  if (json.is_string()) return {.kind = ConfigNode::Kind::text, .string = json.get<std::string>()};
  const auto is_numeric = [](const Json& item) { return item.is_number() || item.is_null(); };
  if (json.is_array() && !json.empty() && std::ranges::all_of(json, is_numeric)) {
    Vector values;
    for (const Json& item : json) values.push_back(item.is_null() ? kNaN : item.get<double>());
    return ConfigNode::of(std::move(values));
  }
  ConfigNode entry{.kind = json.is_array() ? ConfigNode::Kind::list : ConfigNode::Kind::table};
  for (auto item = json.begin(); item != json.end(); ++item) {
    entry.children.push_back(entry_from(*item, depth + 1));
    if (json.is_object()) entry.children.back().key = item.key();
  }
  return entry;
}

/// Whole numbers are written as integers, which is what a server's settings usually are.
Json number_json(double value) {
  const bool whole = std::abs(value) < 0x1p53 && value == std::floor(value);
  return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json json_from(const ConfigNode& entry) {
  if (entry.kind == ConfigNode::Kind::number) return number_json(entry.scalar);
  if (entry.kind == ConfigNode::Kind::boolean) return entry.flag();
  if (entry.kind == ConfigNode::Kind::text) return entry.string;
  const bool is_table = entry.kind == ConfigNode::Kind::table;
  Json json = is_table ? Json::object() : Json::array();
  for (double value : entry.values) json.push_back(number_json(value));
  for (const ConfigNode& child : entry.children) {
    (is_table ? json[child.key] : json.emplace_back()) = json_from(child);
  }
  return json;
}

std::string dumped(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string_view without_margins(std::string_view text) {
  text.remove_prefix(count_leading(text, kBlanks));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

bool is_binary(std::string_view bytes) {
  // Text in any script has next to no control characters. Raw numbers have many if they are round,
  // and otherwise some, among many bytes that are not ASCII.
  constexpr double kControlShare = 0.05, kHighShare = 0.2;
  const auto is_control = [](unsigned char byte) {
    return byte < '\a' || (byte > '\r' && byte < ' ' && byte != '\x1A' && byte != '\x1B');
  };
  const double controls = std::ranges::count_if(bytes, is_control);
  const double high = std::ranges::count_if(bytes, [](unsigned char byte) { return byte > 0x7F; });
  return controls > kControlShare * bytes.size() ||
         (controls > 0 && high > kHighShare * bytes.size());
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

std::optional<std::string> file_contents(const std::filesystem::path& file) {
  std::error_code error;
  const auto size = std::filesystem::file_size(file, error);
  if (error) return std::nullopt;
  std::string contents(size, '\0');
  if (!std::ifstream(file, std::ios::binary).read(contents.data(), size)) return std::nullopt;
  return contents;
}

std::string real_text(double value) {
  std::string text = fmt::format("{}", value);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

std::string real_list_text(std::span<const double> values) {
  std::string text = "[";
  for (double value : values) text += (text.size() > 1 ? ", " : "") + real_text(value);
  return text + "]";
}

std::optional<double> take_number(std::string_view& text) {
  if (const size_t stars = count_leading(text, "*"); stars >= 3) {
    text.remove_prefix(stars);
    return kNaN;
  }
  const char* first = text.data() + (text.starts_with('+') ? 1 : 0);
  const char* last = text.data() + text.size();
  long double wide = 0;  // so that 1e-400 reads as 0
  double value = 0;
  auto [end, error] = std::from_chars(first, last, value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  std::string spelled(first, end);
  text = {end, last};
  const size_t exponent =
      spelled.find_first_of("eE") == std::string::npos && spelled.find('.') != std::string::npos
          ? fortran_exponent_length(text)
          : 0;
  if (exponent > 0) {
    spelled += 'e';
    spelled += text.substr(0, exponent).substr(count_leading(text, "Dd"));
    text.remove_prefix(exponent);
    error = std::from_chars(spelled.data(), spelled.data() + spelled.size(), value).ec;
  }
  if (error == std::errc()) return value;
  error = std::from_chars(spelled.data(), spelled.data() + spelled.size(), wide).ec;
  return error == std::errc() && std::abs(wide) < 1 ? 0 : kNaN;
}

std::optional<ConfigNode> parse_json(std::string_view text) {
  Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) {
    const std::string standard = with_standard_numbers(text);
    json = Json::parse(std::string_view(standard), nullptr, false);
  }
  if (json.is_discarded()) return std::nullopt;
  return entry_from(json, 0);
}

std::string json_text(const ConfigNode& entry) { return dumped(json_from(entry)); }

std::string json_string(const std::string& text) { return dumped(text); }

bool append_flattened(const ConfigNode& entry, Vector& values) {
  if (entry.kind == ConfigNode::Kind::list) {
    return std::ranges::all_of(
        entry.children, [&](const ConfigNode& item) { return append_flattened(item, values); });
  }
  if (entry.kind == ConfigNode::Kind::text) {  // JSON has no other way to write an infinity
    std::string_view rest = entry.string;
    const std::optional<double> number = take_number(rest);
    values.push_back(number.value_or(kNaN));
    return number && rest.empty();
  }
  if (entry.kind != ConfigNode::Kind::number && entry.kind != ConfigNode::Kind::numbers)
    return false;
  append(values, entry.numbers());
  return true;
}

std::string ending_of(std::string_view output) {
  constexpr size_t kLines = 3, kBytes = 300;
  std::vector<std::string_view> lines = lines_of(output);
  std::erase_if(lines, [](std::string_view line) { return without_margins(line).empty(); });
  std::string ending;
  for (size_t i = lines.size() - std::min(kLines, lines.size()); i < lines.size(); ++i) {
    ending += ending.empty() ? "" : " | ";
    ending += without_margins(lines[i]);
  }
  if (ending.size() > kBytes) ending = "..." + ending.substr(ending.size() - kBytes);
  std::ranges::replace_if(ending, [](unsigned char b) { return b < 0x20 || b == 0x7F; }, ' ');
  return parse_json(dumped(ending))->string;  // the round trip replaces what is not UTF-8
}

}  // namespace retrodict::impl
