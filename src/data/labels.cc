#include "data/labels.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "data/cell.h"

namespace retrodict::impl {
namespace {

constexpr double kLargestExactWhole = 9007199254740992;  // 2^53

/// One character for all that print alike, where Unicode's normal form keeps them apart.
utf8proc_int32_t plain_character(utf8proc_int32_t code, void* /*unused*/) {
  static constexpr std::u32string_view kOthers = U"АВЕКМНОРСТХаеорсухΑΒΕΖΗΙΚΜΝΟΡΤΥΧο‐‑µ";
  static constexpr std::u32string_view kPlain = U"ABEKMHOPCTXaeopcyxABEZHIKMNOPTYXo--μ";
  static_assert(kOthers.size() == kPlain.size());
  if (utf8proc_category(code) == UTF8PROC_CATEGORY_ZS) return ' ';
  const size_t found = kOthers.find(code);
  return found == kOthers.npos ? code : static_cast<utf8proc_int32_t>(kPlain[found]);
}

/// The same text for labels that print alike: composed, with no invisible characters.
std::string appearance(const std::string& label) {
  if (std::ranges::all_of(label, [](unsigned char byte) { return byte < 0x80; })) return label;
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map_custom(
      reinterpret_cast<const utf8proc_uint8_t*>(label.data()), std::ssize(label), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_IGNORE), plain_character, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  if (size < 0) return label;
  return std::string(trim({reinterpret_cast<const char*>(mapped), static_cast<size_t>(size)}));
}

/// With the full-width forms U+FF01 to U+FF5E, which East Asian keyboards type, as ASCII.
std::string narrowed(std::string text) {
  for (size_t i = 0; i + 2 < text.size(); ++i) {
    if (text[i] != '\xEF') continue;
    const int code = (text[i + 1] & 0x3F) << 6 | (text[i + 2] & 0x3F);
    if (code >= 0xF01 && code <= 0xF5E) text.replace(i, 3, 1, static_cast<char>(code - 0xEE0));
  }
  return text;
}

}  // namespace

std::string number_label(std::string_view cell, double value) {
  if (std::isnan(value)) return "";
  std::string label = fmt::format("{}", value + 0.0);
  if (std::abs(value) >= kLargestExactWhole && cell.find_first_not_of("0123456789") == cell.npos) {
    return std::string(cell.substr(cell.find_first_not_of('0')));
  }
  const bool plain_fraction = label.find('.') != label.npos && label.find('e') == label.npos &&
                              cell.find_first_of("eED") == cell.npos;
  if (plain_fraction) label.append(cell.size() - 1 - cell.find_last_not_of('0'), '0');
  return label;
}

const std::string& LabelSpellings::prefer(const std::string& label) {
  return by_appearance_.try_emplace(appearance(label), label).first->second;
}

void LabelSpellings::survey(const Column& column) {
  // A list of texts, such as "1.1" and "1.10", keeps them beside their numbers.
  if (column.texts.empty() || !std::isnan(column.date_origin)) return;
  std::unordered_map<double, std::string_view> first_spellings;
  for (size_t row = 0; row < column.numbers.size(); ++row) {
    const double value = column.numbers[row];
    if (std::isnan(value)) continue;
    if (first_spellings.emplace(value, column.texts[row]).first->second != column.texts[row]) {
      spelt_apart_.insert(value);
    }
  }
}

void LabelSpellings::respell(Column& column) {
  if (column.numbers.empty()) {
    for (std::string& label : column.texts) label = prefer(label);
  }
  if (!column.number_labels) return;
  column.number_labels = false;
  for (size_t row = 0; row < column.numbers.size(); ++row) {
    const double value = column.numbers[row];
    if (std::isnan(value)) continue;
    if (spelt_apart_.contains(value) || std::abs(value) >= kLargestExactWhole) {
      column.number_labels = true;
    } else {
      column.texts[row] = fmt::format("{}", value + 0.0);
    }
  }
  if (!column.number_labels) column.texts.clear();
}

std::optional<std::string> find_similar_labels(const Column& column) {
  std::unordered_map<std::string, std::string_view> first_spellings;
  for (const std::string& label : column.texts) {
    std::string plain = fold_case(narrowed(label));
    std::erase(plain, ' ');
    if (column.number_labels && plain.find('.') != plain.npos) {
      plain.erase(plain.find_last_not_of('0') + 1);
    }
    if (plain.ends_with('.')) plain.pop_back();
    const std::string_view first = first_spellings.emplace(plain, label).first->second;
    if (first == label) continue;
    return fmt::format("column '{}' holds both {} and {}, which count as different labels",
                       column.name, quote_cell(first), quote_cell(label));
  }
  return std::nullopt;
}

}  // namespace retrodict::impl
