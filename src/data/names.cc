#include "data/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

#include "data/cell.h"

namespace retrodict::impl {
namespace {

/// The length of the letter or digit that `text` starts with, or 0.
size_t letter_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return std::isalnum(lead) || lead == '_' ? 1 : 0;
  // Signs, punctuation and spaces: U+0080 to U+00BF but for µ, U+2000 to U+2FFF, U+3000 to U+303F
  // and the full-width forms from U+FF00 to U+FF3F.
  const bool sign = (lead == 0xC2 && !text.starts_with("µ")) || lead == 0xE2 || lead < 0xC0 ||
                    text.starts_with("\xE3\x80") || text.starts_with("\xEF\xBC");
  return sign ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

/// The words of `text`, joined by underscores.
std::string join_words(std::string_view text) {
  std::string name;
  bool gap = false;
  while (!text.empty()) {
    const size_t length = std::min(letter_length(text), text.size());
    if (length > 0 && gap && !name.empty()) name += '_';
    name += text.substr(0, length);
    gap = length == 0;
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return !name.empty() && name[0] >= '0' && name[0] <= '9' ? "x" + name : name;
}

/// "Rate (1/s)" without its unit. In "log(rate)" the brackets hold no unit, but in "t(s)" they do.
std::string_view without_unit(std::string_view header) {
  size_t bracket = header.npos;
  for (const std::string_view opening : {"(", "[", "（", "【", " / "}) {
    bracket = std::min(bracket, header.find(opening, 1));
  }
  const std::string stem = fold_case(header.substr(0, bracket));
  const bool is_function = stem == "log" || stem == "ln" || stem == "log10" || stem == "sqrt";
  return is_function ? header : header.substr(0, bracket);
}

std::map<std::string, size_t> count_names(const Table& table) {
  std::map<std::string, size_t> counts;
  for (const Column& column : table.columns) ++counts[column.name];
  return counts;
}

void name_from_headers(Table& table) {
  for (Column& column : table.columns) column.name = name_of_header(column.header);
  std::map<std::string, size_t> counts = count_names(table);
  for (size_t j = 0; j < table.columns.size(); ++j) {
    Column& column = table.columns[j];
    if (column.name.empty() || counts[column.name] > 1) column.name = join_words(column.header);
    if (column.name.empty()) column.name = fmt::format("column{}", j + 1);
  }
}

/// The column that the user means by a header, a name, or a position such as "column3".
size_t find_renamed(const Table& table, const ConfigNode& rename) {
  const std::string wanted(trim(rename.text()));
  const std::string folded = fold_case(wanted);
  for (const bool exact : {true, false}) {
    Indices matches;
    for (size_t j = 0; j < table.columns.size(); ++j) {
      const Column& column = table.columns[j];
      if (exact ? column.header == wanted
                : fold_case(column.header) == folded || fold_case(column.name) == folded ||
                      fmt::format("column{}", j + 1) == wanted) {
        matches.push_back(j);
      }
    }
    if (matches.size() == 1) return matches[0];
    if (matches.empty()) continue;
    rename.place.fail(fmt::format(
        R"({} has several columns headed {}; choose one by its position, "column{}" or "column{}")",
        table.file, quote_cell(wanted), matches[0] + 1, matches[1] + 1));
  }
  std::vector<std::string> headers, shown;
  for (const Column& column : table.columns) {
    headers.push_back(column.header);
    if (shown.size() < 20) shown.push_back(quote_cell(column.header));
  }
  const bool reversed = std::ranges::count(headers, rename.key) > 0;
  rename.place.fail(
      fmt::format("{} has no column headed {}; its headers are {}{}", table.file,
                  quote_cell(wanted), fmt::join(shown, ", "),
                  reversed ? "; write the new name first, then the header in quotes" : ""));
}

/// A renamed column takes the place of any that had its name. One may be given several names.
void apply_renames(Table& table, const ConfigNode& renames) {
  std::vector<std::vector<std::string>> new_names(table.columns.size());
  for (const ConfigNode& rename : renames.table()) {
    new_names[find_renamed(table, rename)].push_back(rename.key);
  }
  std::vector<Column> columns;
  for (size_t j = 0; j < table.columns.size(); ++j) {
    Column& column = table.columns[j];
    for (const std::string& name : new_names[j]) columns.emplace_back(column).name = name;
    if (new_names[j].empty() && !renames.find(column.name)) columns.push_back(std::move(column));
  }
  table.columns = std::move(columns);
}

/// Of columns that share a name one stays, to say so when it is used.
void mark_duplicates(Table& table, size_t header_line) {
  std::map<std::string, size_t> counts = count_names(table);
  std::vector<Column> columns;
  for (size_t j = 0; j < table.columns.size(); ++j) {
    Column& column = table.columns[j];
    const size_t count = std::exchange(counts[column.name], 0);
    if (count > 1) {
      column.numbers.clear();
      column.texts.resize(table.lines.size());
      column.fault = fmt::format(
          R"({}:{}: {} columns are called '{}'; choose one by its position, as in columns = {{ {} = "column{}" }})",
          table.file, header_line, count, column.name, column.name, j + 1);
    }
    if (count > 0) columns.push_back(std::move(column));
  }
  table.columns = std::move(columns);
}

}  // namespace

std::string name_of_header(std::string_view header) { return join_words(without_unit(header)); }

WantedNames::WantedNames(const Usage::Names& names, const ConfigNode& renames) {
  for (const std::string& name : names) {
    const ConfigNode* rename = renames.find(name);
    const std::string spelling(rename ? trim(rename->text()) : name);
    by_folded_[fold_case(spelling)].insert(spelling);
  }
}

WantedNames::Match WantedNames::match(const std::vector<std::string_view>& headers) const {
  std::set<std::string> found, exact;
  Match match;
  for (size_t j = 0; j < headers.size() && size() > 0; ++j) {
    if (headers[j].empty()) continue;
    for (const std::string& spelling :
         {std::string(headers[j]), name_of_header(headers[j]), join_words(headers[j])}) {
      const auto entry = by_folded_.find(fold_case(spelling));
      if (entry == by_folded_.end()) continue;
      found.insert(entry->first);
      if (entry->second.contains(spelling)) exact.insert(spelling);
      if (match.columns.empty() || match.columns.back() != j) match.columns.push_back(j);
    }
  }
  match.names = found.size();
  match.exact = exact.size();
  // A column that is wanted by its position belongs to the table, though it shows no header.
  for (auto entry = by_folded_.lower_bound("column");
       match.names > 0 && entry != by_folded_.end() && entry->first.starts_with("column");
       ++entry) {
    const size_t position = std::strtoul(entry->first.c_str() + std::strlen("column"), nullptr, 10);
    if (position > 0) match.columns.push_back(position - 1);
  }
  std::ranges::sort(match.columns);
  return match;
}

bool WantedNames::wants(std::string_view header, size_t column) const {
  return match({header}).names > 0 || by_folded_.contains(fmt::format("column{}", column + 1));
}

void name_columns(Table& table, size_t header_line, const ConfigNode& renames) {
  name_from_headers(table);
  apply_renames(table, renames);
  mark_duplicates(table, header_line);
}

const Column* find_column(const Table& table, std::string_view name) {
  const auto exact = std::ranges::find(table.columns, name, &Column::name);
  if (exact != table.columns.end()) return &*exact;
  const auto alike = [folded = fold_case(name)](const Column& column) {
    return fold_case(column.name) == folded;
  };
  if (std::ranges::count_if(table.columns, alike) != 1) return nullptr;
  return &*std::ranges::find_if(table.columns, alike);
}

}  // namespace retrodict::impl
