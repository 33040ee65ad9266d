#include "data/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "data/cell.h"
#include "data/clock_times.h"
#include "data/columns.h"
#include "data/file_text.h"
#include "data/header.h"
#include "data/names.h"

namespace retrodict::impl {
namespace {

Sheet read_sheet(const std::filesystem::path& file, const ConfigNode& options, const Format& format,
                 const WantedNames& wanted) {
  const ConfigNode* named = options.find("file");
  const std::string text =
      read_data_text(file, format.encoding, named ? named->place : SourceLocation{});
  return split_sheet(text, file.string(), format, wanted);
}

/// A header that `columns` renames must be there, whether or not a formula uses it.
WantedNames wanted_names(const ConfigNode& options, Usage::Names names) {
  const ConfigNode& renames = options.section("columns");
  for (const ConfigNode& rename : renames.table()) names.insert(rename.key);
  return {names, renames};
}

/// One list of texts, as the only column of a sheet.
void read_texts(Column& list, bool used, const Format& format, std::vector<std::string>& doubts) {
  Sheet sheet;
  TableLayout layout{.headers = {list.header}, .used = {used}};
  for (const std::string& text : list.texts) {
    const std::uint32_t row = layout.rows.size();
    layout.rows.push_back({.line = row + 1, .first = row, .count = 1, .extent = 1});
    sheet.characters += trim(text);
    sheet.starts.push_back(sheet.characters.size());
  }
  Column read = std::move(read_columns(sheet, layout, format, {{}, {}})[0]);
  list.numbers = std::move(read.numbers);
  list.fault = std::move(read.fault);
  list.date_origin = read.date_origin;
  append(doubts, layout.doubts);
}

}  // namespace

const std::vector<std::string>& table_option_keys() {
  static const std::vector<std::string> kKeys = {"columns",     "separator", "decimal", "encoding",
                                                 "date_format", "missing",   "skip",    "header",
                                                 "totals",      "midnight"};
  return kKeys;
}

Table read_table(const std::filesystem::path& file, const ConfigNode& options, const Usage& usage) {
  const Format format = read_format(options);
  const WantedNames wanted = wanted_names(options, usage.names);
  Sheet sheet = read_sheet(file, options, format, wanted);
  TableLayout layout = find_layout(sheet, format, wanted);
  Table table{
      .file = sheet.file,
      .columns = read_columns(sheet, layout, format, {usage.labels, options.section("columns")}),
      .notes = std::move(layout.notes),
      .doubts = std::move(layout.doubts)};
  std::vector<Column*> used;
  for (size_t j = 0; j < table.columns.size(); ++j) {
    if (layout.used[j]) used.push_back(&table.columns[j]);
  }
  const auto at = [&](size_t row, std::string_view message) {
    return sheet.at(layout.rows[row], message);
  };
  settle_clock_times(used, format, at, table.doubts);
  table.lines.reserve(layout.rows.size());
  for (const Sheet::Row& row : layout.rows) table.lines.push_back(row.line);
  name_columns(table, layout.header_line, options.section("columns"));
  return table;
}

std::vector<TableOutline> list_tables(const std::filesystem::path& file,
                                      const ConfigNode& options) {
  const Format format = read_format(options);
  const WantedNames none({}, {});
  Sheet sheet = read_sheet(file, options, format, none);
  Rows commented_data;
  const TableSearch search = start_search(sheet, format, none, commented_data);
  std::vector<TableOutline> outlines;
  for (const Block& block : list_blocks(search)) {
    const std::vector<std::string_view> headers = header_cells(sheet, *block.header);
    outlines.push_back({block.header->line,
                        search.rows[block.end - 1].line,
                        block.size(),
                        {headers.begin(), headers.end()}});
  }
  return outlines;
}

std::vector<std::string> read_lists(const std::vector<Column*>& lists, const ConfigNode& options,
                                    const Usage& usage) {
  const Format format = read_format(options);
  std::vector<std::string> doubts;
  std::vector<Column*> used;
  for (Column* list : lists) {
    const bool is_used = usage.names.contains(list->name);
    if (is_used) used.push_back(list);
    if (!list->texts.empty()) {
      read_texts(*list, is_used, format, doubts);
    } else if (!options.find("file")) {  // beside a file, `missing` speaks of that file
      for (const double code : format.missing_codes())
        std::ranges::replace(list->numbers, code, kNaN);
    }
  }
  const auto at = [](size_t row, std::string_view message) {
    return fmt::format("element {}: {}", row + 1, message);
  };
  settle_clock_times(used, format, at, doubts);
  return doubts;
}

Matrix read_matrix(const std::filesystem::path& file, const ConfigNode& options) {
  Format format = read_format(options);
  format.header = format.header.value_or(false);
  format.totals = format.totals.value_or(false);
  const WantedNames none({}, {});
  Sheet sheet = read_sheet(file, options, format, none);
  TableLayout layout = find_layout(sheet, format, none);
  if (layout.rows.size() * layout.headers.size() > kMaxElements) {
    throw InputError(
        fmt::format("{}: more than the limit of {} numbers", sheet.file, kMaxElements));
  }
  const std::vector<Column> columns = read_columns(sheet, layout, format, none);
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
