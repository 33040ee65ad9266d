#include "data/alignment.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.h"
#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

/// The characters of a line that a cell or a column takes up.
struct Stretch {
  size_t begin = std::numeric_limits<size_t>::max(), end = 0;
};

Stretch stretch_of(const Sheet& sheet, const Sheet::Row& row, size_t j) {
  const size_t begin = sheet.indents[row.first + j];
  return {begin, begin + count_characters(sheet.cell(row, j))};
}

void widen(std::vector<Stretch>& columns, const Sheet& sheet, const Sheet::Row& row) {
  for (size_t j = 0; j < columns.size(); ++j) {
    const Stretch cell = stretch_of(sheet, row, j);
    columns[j] = {std::min(columns[j].begin, cell.begin), std::max(columns[j].end, cell.end)};
  }
}

bool are_apart(const std::vector<Stretch>& columns) {
  const auto touch = [](const Stretch& a, const Stretch& b) { return a.end >= b.begin; };
  return columns[0].end > 0 && std::ranges::adjacent_find(columns, touch) == columns.end();
}

struct PlacedCell {
  std::string text;
  size_t indent = 0;
};

void replace_cells(Sheet& sheet, Sheet::Row& row, const std::vector<PlacedCell>& cells) {
  if (sheet.starts.size() + cells.size() > 2 * kMaxDataCells) {
    throw InputError(sheet.at(row, fmt::format("more than the limit of {} cells", kMaxDataCells)));
  }
  row.first = sheet.starts.size() - 1;
  row.count = row.extent = cells.size();
  for (const PlacedCell& cell : cells) {
    sheet.characters += cell.text;
    sheet.starts.push_back(sheet.characters.size());
    sheet.indents.push_back(cell.indent);
  }
}

/// Where the header has more words than the rows have cells, single spaces may lie within a name.
void join_header_words(Sheet& sheet, Sheet::Row& header, size_t width) {
  for (const bool units_only : {true, false}) {
    std::vector<PlacedCell> cells;
    for (size_t j = 0; j < header.extent; ++j) {
      const std::string_view word = sheet.cell(header, j);
      const size_t indent = stretch_of(sheet, header, j).begin;
      const bool joins =
          j > 0 && (word.starts_with('(') || word.starts_with('[') ||
                    (!units_only && indent == stretch_of(sheet, header, j - 1).end + 1));
      if (joins) cells.back().text += " " + std::string(word);
      if (!joins) cells.push_back({std::string(word), indent});
    }
    if (cells.size() != width || (width == 1 && !units_only)) continue;
    replace_cells(sheet, header, cells);
    return;
  }
}

/// False unless each cell lies under one column, and under a later one than the cell before it.
bool place_cells(Sheet& sheet, Sheet::Row& row, const std::vector<Stretch>& columns) {
  std::vector<PlacedCell> cells;
  for (size_t j = 0; j < row.extent; ++j) {
    const Stretch cell = stretch_of(sheet, row, j);
    const auto under = std::ranges::upper_bound(columns, cell.begin, {}, &Stretch::end);
    const size_t column = under - columns.begin();
    if (under == columns.end() || under->begin >= cell.end || column < cells.size() ||
        (column + 1 < columns.size() && columns[column + 1].begin < cell.end)) {
      return false;
    }
    cells.resize(column);
    cells.push_back({std::string(sheet.cell(row, j)), cell.begin});
  }
  if (cells.size() > row.extent) replace_cells(sheet, row, cells);
  return true;
}

}  // namespace

void align_cells(Sheet& sheet, std::optional<Sheet::Row>& header, TableLayout& layout) {
  const Sheet::Row widest = std::ranges::max(layout.rows, {}, &Sheet::Row::extent);
  if (header && header->extent > widest.extent) join_header_words(sheet, *header, widest.extent);
  const size_t width = std::max(widest.extent, header ? header->extent : 0);
  std::vector<Stretch> columns(width);
  for (const Sheet::Row& row : layout.rows) {
    if (row.extent == width) widen(columns, sheet, row);
  }
  if (header && header->extent == width) {
    std::vector<Stretch> with_header = columns;
    widen(with_header, sheet, *header);
    if (are_apart(with_header)) columns = std::move(with_header);
  }
  const bool aligned = are_apart(columns);
  // A remark in the last column is often left off.
  const bool ends_in_text = widest.extent == width && !is_value(sheet.cell(widest, width - 1));
  bool doubted = false;
  for (Sheet::Row& row : layout.rows) {
    if (row.extent == width || (aligned && place_cells(sheet, row, columns))) continue;
    if (doubted || (ends_in_text && row.extent + 1 == width)) continue;
    doubted = true;
    layout.doubts.push_back(sheet.at(
        row, fmt::format("this row has {} of {} cells, and its spaces do not show which are "
                         "missing; the last were taken to be. Write NA in each blank cell",
                         row.extent, width)));
  }
}

}  // namespace retrodict::impl
