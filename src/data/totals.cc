#include "data/totals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/cell.h"

namespace retrodict::impl {
namespace {

constexpr size_t kClosingRows = 6;

/// Totals may stand anywhere. Means and the like count only at the foot of the table.
bool is_summary_label(std::string_view cell, bool at_foot) {
  static const std::set<std::string, std::less<>> kTotals = {
      "total", "totals", "grand total", "subtotal", "sum",  "summe", "gesamt", "totale", "totaal",
      "somme", "suma",   "итого",       "合计",     "总计", "小计",  "合計",   "總計"};
  static const std::set<std::string, std::less<>> kStatistics = {
      "mean",    "average",    "avg",     "median", "stdev",
      "std dev", "mittelwert", "moyenne", "平均",   "平均值"};
  if (cell.empty() || cell.size() > 16 || (cell[0] >= '+' && cell[0] <= '9')) return false;
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string word = fold_case(cell);
  return kTotals.contains(word) || (at_foot && kStatistics.contains(word));
}

std::optional<size_t> find_label(const Sheet& sheet, const Rows& rows, size_t index) {
  const Sheet::Row& row = rows[index];
  const bool at_foot = index > 0 && index + kClosingRows >= rows.size();
  for (size_t j = 0; j < (at_foot ? row.extent : 1); ++j) {
    const std::string_view cell = sheet.cell(row, j);
    if (is_summary_label(cell, false) && j == 0) return j;
    if (!is_summary_label(cell, at_foot)) continue;
    // A word that recurs in its column is a category.
    const auto same = [&](const Sheet::Row& other) { return sheet.cell(other, j) == cell; };
    if (std::ranges::count_if(rows, same) == 1) return j;
  }
  return std::nullopt;
}

/// A column in which the last row, with no label, is the sum of the rest, if all its numbers are.
std::optional<size_t> find_bare_sum(const Sheet& sheet, const Rows& rows, const Format& format) {
  const auto number = [&](const Sheet::Row& row, size_t j) {
    const std::string_view cell = sheet.cell(row, j);
    const auto value = read_number(cell, format.decimal.value_or('.'));
    return value ? value : read_number(cell, ',');
  };
  std::optional<size_t> column;
  bool has_gap = false;
  for (size_t j = 0; j < rows[0].extent; ++j) {
    has_gap |= sheet.cell(rows.back(), j).empty() && !sheet.cell(rows[0], j).empty();
    const std::optional<double> last = number(rows.back(), j);
    if (!last) continue;
    double sum = 0;
    size_t terms = 0;
    for (size_t i = 0; i + 1 < rows.size(); ++i) {
      const double value = number(rows[i], j).value_or(0);
      sum += value;
      terms += value != 0;
    }
    if (!(std::abs(sum - *last) <= 1e-9 * std::abs(sum))) return std::nullopt;
    // Short runs of small whole numbers add up by chance.
    const bool telling =
        terms >= 5 ? std::abs(sum) > 20 || sum != std::floor(sum) : terms >= 2 && has_gap;
    if (telling && !column) column = j;
  }
  return column;
}

}  // namespace

void settle_totals(const Sheet& sheet, Rows& rows, const Format& format) {
  if (format.totals == false) return;
  Indices totals;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::optional<size_t> column = find_label(sheet, rows, i);
    if (!column && i + 1 == rows.size()) column = find_bare_sum(sheet, rows, format);
    if (!column) continue;
    if (!format.totals) {
      throw InputError(sheet.at(
          rows[i], fmt::format("the cell {} suggests that this row sums up the others; set totals "
                               "= true to leave such rows out, or totals = false if they are data",
                               quote_cell(sheet.cell(rows[i], *column)))));
    }
    totals.push_back(i);
  }
  for (const size_t i : totals) rows[i].line = 0;
  std::erase_if(rows, [](const Sheet::Row& row) { return row.line == 0; });
  if (rows.empty()) throw InputError(sheet.file + ": the file holds nothing but totals");
}

}  // namespace retrodict::impl
