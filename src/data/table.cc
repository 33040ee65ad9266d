#include "data/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/limits.h"
#include "data/cell.h"
#include "data/columns.h"
#include "data/file_text.h"
#include "data/names.h"

namespace retrodict::impl {
namespace {

Sheet read_sheet(const std::filesystem::path& file, const ConfigNode& options,
                 const Format& format) {
  const ConfigNode* named = options.find("file");
  const std::string text =
      read_data_text(file, format.encoding, named ? named->place : SourceLocation{});
  return split_sheet(text, file.string(), format);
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

const std::vector<std::string>& table_option_keys() {
  static const std::vector<std::string> kKeys = {"columns",  "separator",   "decimal",
                                                 "encoding", "date_format", "missing",
                                                 "skip",     "header",      "totals"};
  return kKeys;
}

Table read_table(const std::filesystem::path& file, const ConfigNode& options) {
  const Format format = read_format(options);
  Sheet sheet = read_sheet(file, options, format);
  const TableLayout layout = find_layout(sheet, format);
  Table table{
      .file = sheet.file, .columns = read_columns(sheet, layout, format), .notes = layout.notes};
  table.lines.reserve(layout.rows.size());
  for (const Sheet::Row& row : layout.rows) table.lines.push_back(row.line);
  name_columns(table, options.section("columns"));
  return table;
}

std::optional<std::string> find_similar_labels(const Column& column) {
  std::unordered_map<std::string, std::string_view> first_spellings;
  for (const std::string& label : column.texts) {
    std::string plain = fold_case(narrowed(label));
    std::erase(plain, ' ');
    if (plain.ends_with('.')) plain.pop_back();
    const std::string_view first = first_spellings.emplace(plain, label).first->second;
    if (first == label) continue;
    return fmt::format("column '{}' holds both {} and {}, which count as different labels",
                       column.name, quote_cell(first), quote_cell(label));
  }
  return std::nullopt;
}

Matrix read_matrix(const std::filesystem::path& file, const ConfigNode& options) {
  Format format = read_format(options);
  format.header = format.header.value_or(false);
  format.totals = format.totals.value_or(false);
  Sheet sheet = read_sheet(file, options, format);
  const TableLayout layout = find_layout(sheet, format);
  if (layout.rows.size() * layout.headers.size() > kMaxElements) {
    throw InputError(
        fmt::format("{}: more than the limit of {} numbers", sheet.file, kMaxElements));
  }
  const std::vector<Column> columns = read_columns(sheet, layout, format);
  Matrix matrix(layout.rows.size(), columns.size());
  for (size_t j = 0; j < columns.size(); ++j) {
    const Column& column = columns[j];
    if (!column.fault.empty() && is_number(column.texts[0])) throw InputError(column.fault);
    const auto gap = std::ranges::find_if(column.numbers, [](double x) { return std::isnan(x); });
    if (!column.texts.empty() || gap != column.numbers.end()) {
      const Sheet::Row& row = layout.rows[column.texts.empty() ? gap - column.numbers.begin() : 0];
      throw InputError(sheet.at(
          row, fmt::format("{} in column {} is not a number; a matrix has a number in every cell, "
                           "and no header unless you set header = true",
                           quote_cell(sheet.cell(row, j)), j + 1)));
    }
    matrix.set_column(j, column.numbers);
  }
  return matrix;
}

}  // namespace retrodict::impl
