#include "data/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/limits.h"
#include "data/alignment.h"
#include "data/cell.h"
#include "data/dates.h"
#include "data/header.h"
#include "data/split_cells.h"
#include "data/totals.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostNotes = 5;

void note(const Sheet& sheet, const Sheet::Row& row, std::string_view what, TableLayout& layout) {
  if (layout.notes.size() >= kMostNotes) return;
  size_t first = 0;
  while (first + 1 < row.extent && sheet.cell(row, first).empty()) ++first;
  layout.notes.push_back(sheet.at(row, fmt::format("the row that starts {} was left out {}",
                                                   quote_cell(sheet.cell(row, first)), what)));
}

/// Whether row `i` stands over a repeat of the header, and reads as the title over the first does.
bool repeats_title(const TableSearch& search, const Block& block, size_t i) {
  if (block.below < 2 || i + 1 >= block.end) return false;
  const Sheet::Row &title = search.rows[block.below - 2], &row = search.rows[i];
  const auto same = [&](size_t j) {
    return search.sheet.cell(row, j) == search.sheet.cell(title, j);
  };
  return same(0) && row.count == title.count && !is_value(search.sheet.cell(row, 0)) &&
         std::ranges::all_of(block.match.columns, same) &&
         repeats_heading(search, block, search.rows[i + 1]);
}

/// Moves the block's rows of data to the layout, and notes what lies among and under them.
void take_rows(TableSearch& search, const Block& block, TableLayout& layout) {
  const Sheet& sheet = search.sheet;
  Rows& rows = search.rows;
  if (!block.header && block.first > 0) {
    note(sheet, rows[block.first - 1], "with all above it, as the table starts under it", layout);
  }
  for (size_t i = block.below; i < block.first; ++i) {
    note(sheet, rows[i], "as a row of units or formats", layout);
  }
  if (block.stray) {
    layout.doubts.push_back(sheet.at(
        rows[*block.stray],
        fmt::format(R"(this row is set apart and unlike those above it, but was read as data; if )"
                    R"(it is not, set skip = "{}-{}")",
                    rows[*block.stray].line, rows[block.end - 1].line)));
  }
  size_t kept = block.first;
  for (size_t i = block.first; i < block.end; ++i) {
    if (!block.value_columns.empty() &&
        (repeats_heading(search, block, rows[i]) || repeats_title(search, block, i))) {
      note(sheet, rows[i], "as a repeat of the header", layout);
    } else {
      rows[kept++] = rows[i];
    }
  }
  if (block.end < rows.size()) {
    const size_t more = rows.size() - block.end - 1;
    layout.notes.resize(std::min(layout.notes.size(), kMostNotes - 1));
    note(sheet, rows[block.end],
         fmt::format("{}as the table ends above it",
                     more > 0 ? fmt::format("with the {} after it, ", more) : ""),
         layout);
  }
  rows.resize(kept);
  rows.erase(rows.begin(), rows.begin() + block.first);
  layout.rows = std::move(rows);
}

/// Among spaces, words after a full row of values have pushed nothing along: "Provisional".
bool ends_in_remark(const Sheet& sheet, const Sheet::Row& header, const Sheet::Row& row) {
  for (size_t j = 0; j < row.extent; ++j) {
    const std::string_view cell = sheet.cell(row, j);
    if (j < header.extent ? !is_value(cell) && !is_missing(cell) : starts_with_digit(cell))
      return false;
  }
  return sheet.separator == ' ';
}

[[noreturn]] void refuse_wide_row(const Sheet& sheet, const Sheet::Row& header,
                                  const Sheet::Row& row, const Rows& rows) {
  const auto as_wide = [&](const Sheet::Row& other) { return other.count == row.count; };
  const char* const kQuote =
      "put quotes around a cell that holds the separator, or set 'separator'";
  const std::string advice =
      rows.size() > 1 && std::ranges::all_of(rows, as_wide)
          ? fmt::format(
                "every row is as wide. Name each column in the header, R's row names too; or "
                "set header = false if that line is none; or {}",
                kQuote)
          : fmt::format(R"({}, or leave the row out with skip = "{}")", kQuote, row.line);
  throw InputError(
      sheet.at(row, fmt::format("this row has {} cells, but the header on line {} has {}; {}",
                                row.count, header.line, header.count, advice)));
}

void settle_width(const Sheet& sheet, const Block& block, TableLayout& layout) {
  size_t width = layout.headers.size();
  bool remarked = false;
  // Where every row is wider, the header more likely lacks a name for the rows' own.
  const bool some_fit =
      std::ranges::any_of(layout.rows, [&](const Sheet::Row& row) { return row.extent <= width; });
  for (const Sheet::Row& row : layout.rows) {
    const bool beside = block.right < row.extent && sheet.cell(row, block.right).empty();
    if (block.header && row.count > block.header->count && row.extent > block.header->extent &&
        !beside) {
      if (!some_fit || !ends_in_remark(sheet, *block.header, row))
        refuse_wide_row(sheet, *block.header, row, layout.rows);
      if (!std::exchange(remarked, true)) {
        layout.doubts.push_back(
            sheet.at(row, fmt::format("{} stands past the last header, and was taken as a remark",
                                      quote_cell(sheet.cell(row, block.header->extent)))));
      }
    }
    width = std::max<size_t>(width, row.extent);
  }
  if (width * layout.rows.size() > kMaxDataCells) {
    throw InputError(fmt::format("{}: {} rows of {} columns are more than the limit of {} cells",
                                 sheet.file, layout.rows.size(), width, kMaxDataCells));
  }
  layout.headers.resize(width);
}

}  // namespace

TableLayout find_layout(Sheet& sheet, const Format& format, const WantedNames& wanted) {
  TableLayout layout;
  Rows commented_data;
  TableSearch search = start_search(sheet, format, wanted, commented_data);
  Block block = find_block(search);
  for (const Sheet::Row& row : commented_data) {
    if (!block.header || row.line > block.header->line) note(sheet, row, "as a comment", layout);
  }
  take_rows(search, block, layout);
  if (layout.rows.empty()) {
    throw InputError(sheet.file + ": the file has a header but no rows of data");
  }
  if (sheet.separator == ' ') align_cells(sheet, block.header, layout);
  if (block.header) {
    layout.header_line = block.header->line;
    for (const std::string_view cell : header_cells(sheet, *block.header)) {
      layout.headers.emplace_back(cell);
    }
  }
  settle_width(sheet, block, layout);
  for (size_t j = 0; j < layout.headers.size(); ++j) {
    layout.used.push_back(wanted.wants(layout.headers[j], j));
  }
  refuse_swallowed_rows(sheet, layout);
  if (block.header) check_spills(sheet, *block.header, layout);
  if (wanted.size() == 0) layout.used.assign(layout.used.size(), true);
  settle_totals(sheet, {block.left, block.right}, format, layout);
  return layout;
}

}  // namespace retrodict::impl
