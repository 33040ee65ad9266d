#include "core/source_location.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

namespace retrodict::impl {
namespace {

constexpr size_t kContextBytes = 70;

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

/// Columns on a terminal: Chinese, Japanese and Korean characters (U+3000 to U+DFFF) take two.
size_t display_width(std::string_view text) {
  return count_characters(text) +
         std::ranges::count_if(text, [](unsigned char b) { return b >= 0xE3 && b <= 0xED; });
}

/// Edits from one name to the other: a swap of neighbours is one, a change of case a quarter.
double edit_distance(std::string_view a, std::string_view b) {
  std::vector<double> older(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0.0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same_letter = std::tolower(a[i - 1] & 0xFF) == std::tolower(b[j - 1] & 0xFF);
      const double change = a[i - 1] == b[j - 1] ? 0 : same_letter ? 0.25 : 1;
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    older.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

SourceLocation SourceLocation::in_text(std::string name, std::string text) {
  return {std::make_shared<Source>(Source{std::move(name), std::move(text)}), 0};
}

void SourceLocation::fail(std::string_view message) const {
  if (!source) throw InputError(std::string(message));
  const std::string_view text = source->text;
  if (text.empty()) throw InputError(fmt::format("{}: {}", source->name, message));
  const size_t spot = std::min(offset, text.size());
  const size_t line_start = text.substr(0, spot).rfind('\n') + 1;
  const size_t line_end = std::min(text.find_first_of("\r\n", spot), text.size());
  size_t first = std::max(line_start, spot - std::min(spot, kContextBytes));
  size_t last = std::min(line_end, spot + kContextBytes);
  while (first < spot && continues_character(text[first])) ++first;
  while (last < line_end && continues_character(text[last])) ++last;
  std::string shown(text.substr(first, last - first));
  std::ranges::replace_if(shown, [](unsigned char b) { return b < 0x20 || b == 0x7F; }, ' ');
  throw InputError(fmt::format("{}:{}:{}: {}\n    {}\n    {}^", source->name,
                               1 + std::ranges::count(text.substr(0, spot), '\n'),
                               1 + count_characters(text.substr(line_start, spot - line_start)),
                               message, shown,
                               std::string(display_width(text.substr(first, spot - first)), ' ')));
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kLongestCompared = 200;
  const std::string* nearest = nullptr;
  double least = 1.5 + std::floor(name.size() / 3.0);
  for (const std::string& other : known) {
    if (other == name || std::max(name.size(), other.size()) > kLongestCompared) continue;
    const double distance = edit_distance(name, other);
    const bool unrelated = distance >= std::max(count_characters(name), count_characters(other));
    if (distance < least && !unrelated) {
      least = distance;
      nearest = &other;
    }
  }
  return nearest ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

}  // namespace retrodict::impl
