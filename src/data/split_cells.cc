#include "data/split_cells.h"

#include <fmt/core.h>

#include <algorithm>

#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

/// Whether a cell holds a line end, as many separators as a row has, and a value between them.
bool holds_a_row(std::string_view cell, char separator, size_t width) {
  if (cell.find('\n') == cell.npos) return false;
  size_t separators = 0, values = 0;
  for (size_t first = 0; first <= cell.size();) {
    const size_t last =
        std::min(cell.find_first_of(std::string{separator, '\n'}, first), cell.size());
    values += is_value(trim(cell.substr(first, last - first)));
    separators += last < cell.size() && cell[last] == separator;
    first = last + 1;
  }
  return values > 0 && separators + 1 >= width;
}

bool is_digits(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789") == cell.npos;
}

/// What the rows hold in a column that the problem does not use.
struct SpareColumn {
  size_t index = 0;
  bool named = false;
  size_t numbers = 0, words = 0;
  bool after_fractions = false;  ///< the column before it has decimal points
};

/// The first of two cells, up to the spare one, that would make one number.
std::optional<size_t> find_cut(const Sheet& sheet, const Sheet::Row& row,
                               const SpareColumn& spare) {
  // Under a header that holds nothing but numbers, whole numbers far to the left prove little.
  const size_t first = spare.named && spare.words == 0 ? spare.index - 1 : 0;
  for (size_t j = spare.index; j-- > first;) {
    const std::string_view head = sheet.cell(row, j), tail = sheet.cell(row, j + 1);
    if (!is_digits(head.substr(head.starts_with('-'))) || !starts_with_digit(tail)) continue;
    const std::string joined = fmt::format("{}{}{}", head, sheet.separator, tail);
    const bool thousands = read_number(joined, '.').has_value();
    const bool fraction = sheet.separator == ',' && is_digits(tail) && j + 1 == spare.index &&
                          (!spare.named || spare.after_fractions);
    if (thousands || fraction) return j;
  }
  return std::nullopt;
}

void check_spare_column(const Sheet& sheet, const Sheet::Row& header, size_t index,
                        TableLayout& layout) {
  SpareColumn spare{index, !layout.headers[index].empty()};
  for (const Sheet::Row& row : layout.rows) {
    const std::string_view cell = sheet.cell(row, index);
    if (is_missing(cell)) continue;
    ++(starts_with_digit(cell) ? spare.numbers : spare.words);
  }
  if (spare.numbers == 0 || (spare.named && spare.numbers == layout.rows.size())) return;
  spare.after_fractions = std::ranges::any_of(layout.rows, [&](const Sheet::Row& row) {
    return sheet.cell(row, index - 1).find('.') != std::string_view::npos;
  });
  const Sheet::Row* first = nullptr;
  for (const Sheet::Row& row : layout.rows) {
    if (!starts_with_digit(sheet.cell(row, index))) continue;
    if (!find_cut(sheet, row, spare)) return;
    if (first == nullptr) first = &row;
  }
  const size_t cut = find_cut(sheet, *first, spare).value_or(0);
  const std::string message = sheet.at(
      *first,
      fmt::format("{} and {} may be one number that the separator has cut in two; if so, "
                  "put quotes around it{}",
                  quote_cell(sheet.cell(*first, cut)), quote_cell(sheet.cell(*first, cut + 1)),
                  spare.named ? "" : ", and if not, give the last column a header"));
  const bool longer =
      first->count > header.count && std::ranges::any_of(layout.rows, [&](const Sheet::Row& row) {
        return row.count == header.count;
      });
  if (!spare.named || longer) throw InputError(message);
  layout.doubts.push_back(message);
}

}  // namespace

void refuse_swallowed_rows(const Sheet& sheet, const TableLayout& layout) {
  if (sheet.characters.find('\n') == std::string::npos) return;
  for (const Sheet::Row& row : layout.rows) {
    for (size_t j = 0; j < row.extent; ++j) {
      if (!holds_a_row(sheet.cell(row, j), sheet.separator, row.extent)) continue;
      throw InputError(sheet.at(
          row, fmt::format("a quote opens in this row and closes in a later one, so that the cell "
                           "{} swallows a row of data; remove the quotes, or write each twice "
                           "inside quotes of their own",
                           quote_cell(sheet.cell(row, j)))));
    }
  }
}

void check_spills(const Sheet& sheet, const Sheet::Row& header, TableLayout& layout) {
  if (sheet.separator != ',' && sheet.separator != ' ') return;
  const auto last_used = std::find(layout.used.rbegin(), layout.used.rend(), true);
  const size_t first =
      last_used == layout.used.rend() ? header.extent : layout.used.rend() - last_used;
  // A spill pushes each later cell along, as far as the first column that is not always filled.
  for (size_t j = std::max<size_t>(first, 1); j < layout.headers.size(); ++j) {
    check_spare_column(sheet, header, j, layout);
    const auto is_filled = [&](const Sheet::Row& row) {
      return starts_with_digit(sheet.cell(row, j));
    };
    if (!std::ranges::all_of(layout.rows, is_filled)) return;
  }
}

}  // namespace retrodict::impl
