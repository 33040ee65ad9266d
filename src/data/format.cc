#include "data/format.h"

#include <charconv>

#include "data/cell.h"

namespace retrodict::impl {
namespace {

std::vector<std::string> split_list(std::string_view text, char mark) {
  std::vector<std::string> items;
  for (size_t first = 0; first <= text.size();) {
    const size_t last = std::min(text.find(mark, first), text.size());
    items.emplace_back(trim(text.substr(first, last - first)));
    first = last + 1;
  }
  return items;
}

char read_separator(const ConfigNode& entry) {
  const std::string& text = entry.text();
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    entry.place.fail(R"('separator' must be one character, such as "," or ";", or "tab")");
  }
  return text[0];
}

std::vector<std::pair<size_t, size_t>> read_line_ranges(const ConfigNode& entry) {
  const auto line = [&](const std::string& text) {
    size_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number == 0) {
      entry.place.fail(R"('skip' must list line numbers, as in "1-3, 20")");
    }
    return number;
  };
  std::vector<std::pair<size_t, size_t>> ranges;
  for (const std::string& item : split_list(entry.text(), ',')) {
    const std::vector<std::string> ends = split_list(item, '-');
    ranges.emplace_back(line(ends.front()), line(ends.back()));
    if (ends.size() > 2 || ranges.back().first > ranges.back().second) {
      entry.place.fail("a range in 'skip' must go from a line to a later one, as in \"1-3\"");
    }
  }
  return ranges;
}

}  // namespace

Vector Format::missing_codes() const {
  Vector codes;
  for (const std::string& spelling : missing) {
    if (const auto code = read_number(spelling, decimal.value_or('.'))) codes.push_back(*code);
  }
  return codes;
}

const ConfigNode* find_option(const ConfigNode& options, std::string_view key) {
  const ConfigNode* entry = options.find(key);
  using enum ConfigNode::Kind;
  const bool is_option =
      entry && (entry->kind == text || entry->kind == boolean || entry->kind == table);
  return is_option ? entry : nullptr;
}

Format read_format(const ConfigNode& options) {
  Format format;
  if (const ConfigNode* entry = options.find("encoding")) format.encoding = entry->text();
  if (const ConfigNode* entry = options.find("separator"))
    format.separator = read_separator(*entry);
  if (const ConfigNode* entry = options.find("decimal"))
    format.decimal = ".,"[entry->choice({".", ","})];
  if (const ConfigNode* entry = options.find("date_format")) format.date_format = entry->text();
  if (const ConfigNode* entry = find_option(options, "missing")) {
    format.missing = split_list(entry->text(), '|');
  }
  if (const ConfigNode* entry = find_option(options, "skip"))
    format.skip = read_line_ranges(*entry);
  if (const ConfigNode* entry = find_option(options, "header")) format.header = entry->flag();
  if (const ConfigNode* entry = find_option(options, "totals")) format.totals = entry->flag();
  if (const ConfigNode* entry = find_option(options, "midnight")) format.midnight = entry->flag();
  return format;
}

}  // namespace retrodict::impl
