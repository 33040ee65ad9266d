#include "data/totals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/cell.h"
#include "data/statistic_rows.h"

namespace retrodict::impl {
namespace {

using Span = std::pair<size_t, size_t>;

constexpr size_t kClosingRows = 6;

/// Where in a table a label marks its row as a summary of the others.
enum class SummaryLabel {
  none,
  anywhere,  ///< a total
  at_foot,   ///< a mean
  closing,   ///< with only summaries below it, since "SD" is also a state
  doubtful   ///< below another summary, since "SE" and "N" are common as data
};

SummaryLabel summary_label(std::string_view cell) {
  using Words = std::set<std::string, std::less<>>;
  static const Words kTotals = {"total",  "totals", "grand total", "subtotal", "sum",  "summe",
                                "gesamt", "totale", "totaal",      "somme",    "suma", "итого",
                                "合计",   "总计",   "小计",        "合計",     "總計"};
  static const Words kMeans = {"mean",     "average",    "avg",        "median", "stdev",
                               "std dev",  "mittelwert", "moyenne",    "平均",   "平均值",
                               "promedio", "média",      "gemiddelde", "среднее"};
  static const Words kSpreads = {"sd",
                                 "std",
                                 "stdev",
                                 "stddev",
                                 "stdabw",
                                 "standarddeviation",
                                 "sem",
                                 "stderr",
                                 "stderror",
                                 "standarderror",
                                 "variance",
                                 "rsd",
                                 "mean",
                                 "average",
                                 "geomean",
                                 "écarttype",
                                 "标准差",
                                 "ecarttype",
                                 "standardabweichung"};
  static const Words kOthers = {"se",      "cv",      "var", "min",   "max",
                                "minimum", "maximum", "n",   "count", "range"};
  if (cell.empty() || cell.size() > 24 || (cell[0] >= '+' && cell[0] <= '9'))
    return SummaryLabel::none;
  if (cell.ends_with(':')) cell.remove_suffix(1);
  std::string word = fold_case(cell);
  if (kTotals.contains(word)) return SummaryLabel::anywhere;
  if (kMeans.contains(word)) return SummaryLabel::at_foot;
  word.resize(std::min({word.size(), word.find('('), word.find("±"), word.find(" of ")}));
  std::erase_if(word,
                [](char c) { return std::string_view(" ._-%").find(c) != std::string_view::npos; });
  return kSpreads.contains(word)  ? SummaryLabel::closing
         : kOthers.contains(word) ? SummaryLabel::doubtful
                                  : SummaryLabel::none;
}

/// A known word may also open or close a label, as in "A Total" and "Avg. mass".
Naming naming_of(std::string_view cell) {
  const auto is_certain = [](std::string_view word) {
    const SummaryLabel label = summary_label(word);
    return label == SummaryLabel::anywhere || label == SummaryLabel::at_foot;
  };
  const SummaryLabel whole = summary_label(cell);
  if (whole == SummaryLabel::doubtful || (whole == SummaryLabel::closing && cell.size() <= 2))
    return Naming::possible;
  const size_t space = cell.find_first_of(" .");
  const bool in_part = space != cell.npos && (is_certain(cell.substr(0, space)) ||
                                              is_certain(cell.substr(cell.rfind(' ') + 1)));
  return whole != SummaryLabel::none || in_part ? Naming::certain : Naming::none;
}

struct LabelledRow {
  SummaryLabel label = SummaryLabel::none;
  size_t column = 0;
};

LabelledRow find_label(const Sheet& sheet, const Rows& rows, size_t index, Span span) {
  const Sheet::Row& row = rows[index];
  if (summary_label(sheet.cell(row, span.first)) == SummaryLabel::anywhere) {
    return {SummaryLabel::anywhere, span.first};
  }
  if (index == 0 || index + kClosingRows < rows.size()) return {};
  for (size_t j = span.first; j < std::min<size_t>(row.extent, span.second); ++j) {
    const std::string_view cell = sheet.cell(row, j);
    const SummaryLabel label = summary_label(cell);
    if (label == SummaryLabel::none || (label == SummaryLabel::doubtful && j > span.first))
      continue;
    // A word that recurs in its column is a category.
    const auto same = [&](const Sheet::Row& other) { return sheet.cell(other, j) == cell; };
    if (std::ranges::count_if(rows, same) == 1) return {label, j};
  }
  return {};
}

/// A column in which the last row, with no label, is the sum of the rest, if all its numbers are.
std::optional<size_t> find_bare_sum(const Sheet& sheet, const Rows& rows, Span span,
                                    const Format& format) {
  const auto number = [&](const Sheet::Row& row, size_t j) {
    const std::string_view cell = sheet.cell(row, j);
    const auto value = read_number(cell, format.decimal.value_or('.'));
    return value ? value : read_number(cell, ',');
  };
  std::optional<size_t> column;
  bool has_gap = false;
  for (size_t j = span.first; j < std::min<size_t>(rows[0].extent, span.second); ++j) {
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

void settle_totals(const Sheet& sheet, Span span, const Format& format, TableLayout& layout) {
  if (format.totals == false) return;
  Rows& rows = layout.rows;
  const std::vector<StatisticRow> statistics =
      find_statistic_rows(sheet, rows, span, format.decimal.value_or('.'), naming_of);
  const auto is_dropped = [&](size_t i) {
    return format.totals && std::ranges::binary_search(statistics, i, {}, &StatisticRow::row);
  };
  size_t closing = rows.size();
  while (closing > 0 && (is_dropped(closing - 1) ||
                         find_label(sheet, rows, closing - 1, span).label != SummaryLabel::none))
    --closing;
  const auto message = [&](size_t i, size_t column) {
    return sheet.at(rows[i],
                    fmt::format("the cell {} suggests that this row sums up the others; set totals "
                                "= true to leave such rows out, or totals = false if they are data",
                                quote_cell(sheet.cell(rows[i], column))));
  };
  Indices totals;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (is_dropped(i)) {
      totals.push_back(i);
      continue;
    }
    const auto [label, labelled] = find_label(sheet, rows, i, span);
    std::optional<size_t> column;
    if (label != SummaryLabel::none && (label < SummaryLabel::closing || i >= closing))
      column = labelled;
    if (label == SummaryLabel::doubtful && column && (totals.empty() || totals.back() + 1 < i)) {
      const bool last = i + 1 == rows.size();
      if (last && !format.totals) layout.doubts.push_back(message(i, labelled));
      if (!format.totals ||
          (!last && find_label(sheet, rows, i + 1, span).label == SummaryLabel::anywhere))
        column.reset();
    }
    if (!column && i + 1 == rows.size()) column = find_bare_sum(sheet, rows, span, format);
    if (!column) continue;
    if (!format.totals) throw InputError(message(i, *column));
    totals.push_back(i);
  }
  // Numbers can agree by chance, and a `where` may deal with such rows, so these stop nothing.
  if (!format.totals && !statistics.empty())
    layout.doubts.push_back(message(statistics[0].row, statistics[0].column));
  const auto unnamed = std::ranges::find(statistics, false, &StatisticRow::named);
  if (format.totals && unnamed != statistics.end()) {
    layout.notes.push_back(sheet.at(
        rows[unnamed->row],
        fmt::format("the row labelled {} was left out, as its numbers sum up the rows beside it",
                    quote_cell(sheet.cell(rows[unnamed->row], unnamed->column)))));
  }
  for (const size_t i : totals) rows[i].line = 0;
  std::erase_if(rows, [](const Sheet::Row& row) { return row.line == 0; });
  if (rows.empty()) throw InputError(sheet.file + ": the file holds nothing but totals");
}

}  // namespace retrodict::impl
