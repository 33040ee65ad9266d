#include "data/cell.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace retrodict::impl {
namespace {

using namespace std::string_view_literals;

constexpr std::array kSpaces = {" "sv, "\t"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv, "\u3000"sv};
constexpr size_t kLongestNumber = 400;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<double> read_plain_number(std::string_view text, char decimal) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = fast_float::from_chars_advanced(
      text.data(), last, value, fast_float::parse_options(fast_float::general, decimal));
  if (error != std::errc() || end != last || std::isnan(value)) return std::nullopt;
  return value;
}

/// Typographic signs and spaces, full-width digits and Fortran's exponent, as their plain forms.
std::string plain_spelling(std::string_view cell) {
  static constexpr std::array<std::pair<std::string_view, char>, 22> kPlain = {
      {{"−", '-'},      {"–", '-'},  {"－", '-'}, {"．", '.'}, {"\u00A0", ' '}, {"\u202F", ' '},
       {"\u2009", ' '}, {"'", ' '},  {"’", ' '},  {"０", '0'}, {"１", '1'},     {"２", '2'},
       {"３", '3'},     {"４", '4'}, {"５", '5'}, {"６", '6'}, {"７", '7'},     {"８", '8'},
       {"９", '9'},     {"＋", '+'}, {"D+", 'e'}, {"D-", 'e'}}};
  std::string plain;
  while (!cell.empty()) {
    const auto* found =
        is_digit(cell[0]) ? kPlain.end() : std::ranges::find_if(kPlain, [&](const auto& pair) {
          return cell.starts_with(pair.first);
        });
    const bool replaced = found != kPlain.end();
    plain += replaced ? found->second : cell[0];
    cell.remove_prefix(replaced && found->second != 'e' ? found->first.size() : 1);
  }
  // Loggers pad between a sign and its digits: "- 1.5".
  if (plain.starts_with("+ ") || plain.starts_with("- "))
    plain.erase(1, plain.find_first_not_of(' ', 1) - 1);
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  return plain;
}

/// Removes `mark` where it sets off groups of exactly three digits after a first of up to three.
void remove_grouping(std::string& number, char mark) {
  const size_t first = number.starts_with('-') ? 1 : 0;
  const auto digits_at = [&](size_t at) {
    return std::min(number.find_first_not_of("0123456789", at), number.size()) - at;
  };
  const size_t leading = digits_at(first);
  if (leading < 1 || leading > 3 || number[first] == '0') return;
  size_t end = first + leading;
  while (end < number.size() && number[end] == mark && digits_at(end + 1) == 3) end += 4;
  if (number.find_first_of("eE") != std::string::npos) return;
  number.erase(std::remove(number.begin(), number.begin() + end, mark), number.begin() + end);
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7F; };
  while (!text.empty() && !(is_plain(text.front()) && is_plain(text.back()))) {
    const size_t before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
    if (text.size() == before) break;
  }
  return text;
}

std::string fold_case(std::string_view text) {
  std::string folded(text);
  for (size_t i = 0; i < folded.size(); ++i) {
    if (folded[i] >= 'A' && folded[i] <= 'Z') folded[i] += 'a' - 'A';
    if ((folded[i] & 0xE0) != 0xC0 || i + 1 == folded.size()) continue;
    char32_t code = (folded[i] & 0x1F) << 6 | (folded[i + 1] & 0x3F);
    const bool capital = (code >= U'À' && code <= U'Þ') || (code >= U'Α' && code <= U'Ω') ||
                         (code >= U'А' && code <= U'Я');
    if (capital) code += 0x20;
    folded[i] = static_cast<char>(0xC0 | code >> 6);
    folded[++i] = static_cast<char>(0x80 | (code & 0x3F));
  }
  return folded;
}

std::string quote_cell(std::string_view cell) {
  size_t length = std::min<size_t>(cell.size(), 60);
  while (length > 0 && length < cell.size() && (cell[length] & 0xC0) == 0x80) --length;
  std::string shown(cell.substr(0, length));
  std::ranges::replace_if(shown, [](unsigned char b) { return b < 0x20 || b == 0x7F; }, ' ');
  return "'" + shown + (length < cell.size() ? "…'" : "'");
}

bool is_missing(std::string_view cell) {
  static constexpr std::array kSpellings = {
      "na"sv,  "n/a"sv,  "n.a."sv, "#n/a"sv, "#na"sv,     "<na>"sv, "nan"sv,  "-nan"sv,
      "nat"sv, "null"sv, "none"sv, "nil"sv,  "missing"sv, "\\n"sv,  "-"sv,    "--"sv,
      "---"sv, "–"sv,    "—"sv,    "."sv,    ".."sv,      "?"sv,    "缺失"sv, "#nv"sv};
  if (cell.empty()) return true;
  if (cell.size() > 7 || is_digit(cell.back())) return false;
  return std::ranges::find(kSpellings, fold_case(cell)) != kSpellings.end();
}

size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

bool starts_with_digit(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.starts_with('.')) cell.remove_prefix(1);
  return !cell.empty() && is_digit(cell[0]);
}

bool is_censored(std::string_view cell) {
  static constexpr std::array kWords = {"blq"sv, "bql"sv,  "bloq"sv, "bdl"sv,    "lod"sv, "loq"sv,
                                        "nd"sv,  "n.d."sv, "lloq"sv, "ovrflw"sv, "over"sv};
  for (const std::string_view sign : {"<"sv, ">"sv, "≤"sv, "≥"sv}) {
    if (!cell.starts_with(sign)) continue;
    cell = trim(cell.substr(sign.size() + cell.substr(sign.size()).starts_with('=')));
    if (starts_with_digit(cell)) return true;
  }
  return cell.size() <= 6 && std::ranges::find(kWords, fold_case(cell)) != kWords.end();
}

std::optional<double> read_number(std::string_view cell, char decimal) {
  if (const auto value = read_plain_number(cell, decimal)) return value;
  if (cell.empty() || cell.size() > kLongestNumber || (cell[0] >= 'A' && cell[0] <= 'z')) {
    return std::nullopt;
  }
  std::string plain = plain_spelling(cell);
  remove_grouping(plain, plain.find(' ') != std::string::npos ? ' ' : decimal == '.' ? ',' : '.');
  return read_plain_number(plain, decimal);
}

bool is_number(std::string_view cell) { return read_number(cell, '.') || read_number(cell, ','); }

std::optional<double> read_truth(std::string_view cell) {
  const std::string word = fold_case(cell);
  if (word == "true" || word == "yes") return 1;
  if (word == "false" || word == "no") return 0;
  return std::nullopt;
}

}  // namespace retrodict::impl
