#include "data/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/limits.h"
#include "data/cell.h"
#include "data/dates.h"
#include "data/totals.h"

namespace retrodict::impl {
namespace {

using Row = Sheet::Row;

constexpr size_t kSampleRows = 200;
constexpr size_t kSampleColumns = 50;
constexpr size_t kMostNotes = 5;

bool is_unit(std::string_view cell) {
  static const std::set<std::string, std::less<>> kUnits = {
      "s",     "ms",  "sec", "min", "h",   "hr",   "d",      "day",   "days", "yr",    "year",
      "years", "m",   "cm",  "mm",  "um",  "nm",   "km",     "g",     "kg",   "mg",    "ug",
      "ng",    "l",   "ml",  "ul",  "mol", "mmol", "k",      "c",     "degc", "deg",   "rad",
      "pa",    "kpa", "hpa", "mpa", "bar", "v",    "mv",     "a",     "ma",   "w",     "kw",
      "j",     "kj",  "n",   "hz",  "ppm", "ppb",  "counts", "count", "unit", "units", "a.u."};
  const auto has = [&](std::string_view part) { return cell.find(part) != cell.npos; };
  const bool symbolic = cell.starts_with('(') || cell.starts_with('[') || has("/") || has("%") ||
                        has("°") || has("µ") || has("μ");
  const bool numeric =
      cell.substr(0, 2).find_first_of("0123456789#") != cell.npos && !cell.starts_with("1/");
  return kUnits.contains(fold_case(cell)) || (symbolic && !numeric);
}

class LayoutFinder {
 public:
  LayoutFinder(Sheet& sheet, const Format& format)
      : sheet_(sheet), format_(format), rows_(std::move(sheet.rows)) {}

  TableLayout find() {
    set_comments_aside();
    if (rows_.empty()) throw InputError(sheet_.file + ": the file holds no data");
    survey_columns();
    if (format_.header.value_or(true)) take_header();
    drop_footnotes();
    if (rows_.empty())
      throw InputError(sheet_.file + ": the file has a header but no rows of data");
    settle_width();
    settle_totals(sheet_, rows_, format_);
    return {std::move(headers_), std::move(rows_), std::move(notes_)};
  }

 private:
  void note(const Row& row, std::string_view what) {
    if (notes_.size() >= kMostNotes) return;
    notes_.push_back(sheet_.at(row, fmt::format("the row that starts {} was left out as {}",
                                                quote_cell(sheet_.cell(row, 0)), what)));
  }

  bool holds_value(const Row& row, size_t first_column = 0) const {
    for (size_t j = first_column; j < std::min<size_t>(row.extent, kSampleColumns); ++j) {
      if (is_value(sheet_.cell(row, j))) return true;
    }
    return false;
  }

  /// A leading '#' marks no comment in "#N/A", nor where most rows have labels such as "#12".
  void set_comments_aside() {
    const auto is_labelled = [&](const Row& row) {
      const std::string_view first = sheet_.cell(row, 0);
      return row.hashed && first.size() > 1 && first.find(' ') == first.npos && holds_value(row, 1);
    };
    const size_t labelled = std::ranges::count_if(rows_, is_labelled);
    const size_t plain = std::ranges::count(rows_, false, &Row::hashed);
    std::erase_if(rows_, [&](const Row& row) {
      if (!row.hashed) return false;
      const std::string_view first = sheet_.cell(row, 0);
      const bool spreadsheet_error = first.size() > 3 && first.find(' ') == first.npos &&
                                     (first.ends_with('!') || first == "#NAME?");
      if (is_missing(first) || spreadsheet_error) return false;
      if (is_labelled(row) && labelled >= plain) return false;
      if (is_labelled(row)) note(row, "a comment");
      comments_.push_back(row);
      return true;
    });
  }

  /// Finds the usual number of cells in a row, and the columns that hold numbers or dates.
  void survey_columns() {
    std::map<size_t, size_t> rows_by_extent;
    std::vector<int> lead(kSampleColumns);
    bool started = false;
    for (size_t i = 0; i < std::min(rows_.size(), kSampleRows); ++i) {
      if (!holds_value(rows_[i])) continue;
      started = true;
      ++rows_by_extent[rows_[i].extent];
      for (size_t j = 0; j < kSampleColumns; ++j) {
        const std::string_view cell = sheet_.cell(rows_[i], j);
        if (!is_missing(cell)) lead[j] += is_value(cell) ? 2 : -1;
      }
    }
    if (!started) return;
    for (const auto& [extent, count] : rows_by_extent) {
      if (width_ == 0 || count >= rows_by_extent.at(width_)) width_ = extent;
    }
    for (size_t j = 0; j < kSampleColumns; ++j) {
      if (lead[j] > 0) value_columns_.push_back(j);
    }
  }

  /// Whether a row has words where the data have values.
  bool has_words(const Row& row) const {
    return std::ranges::any_of(value_columns_, [&](size_t j) {
      const std::string_view cell = sheet_.cell(row, j);
      return !is_missing(cell) && !is_value(cell);
    });
  }

  /// A dash is the unit of a pure number.
  bool has_only_dashes(const Row& row) const {
    for (size_t j = 0; j < row.extent; ++j) {
      if (sheet_.cell(row, j).find_first_not_of('-') != std::string_view::npos) return false;
    }
    return true;
  }

  bool is_units(const Row& row) const {
    size_t units = 0, others = 0;
    for (const size_t j : value_columns_) {
      const std::string_view cell = sheet_.cell(row, j);
      if (is_value(cell) && cell != "1") return false;
      if (!is_missing(cell)) ++(is_unit(cell) ? units : others);
    }
    return units > 0 ? units >= others : has_only_dashes(row);
  }

  bool same_cells(const Row& a, const Row& b) const {
    for (size_t j = 0; j < std::max(a.extent, b.extent); ++j) {
      if (sheet_.cell(a, j) != sheet_.cell(b, j)) return false;
    }
    return true;
  }

  size_t count_names(const Row& row) const {
    std::set<std::string_view> names;
    for (size_t j = 0; j < row.extent; ++j) names.insert(sheet_.cell(row, j));
    return names.size() - names.count("");
  }

  /// The first row after lines such as "Operator, Ann" that an empty row sets off from the table.
  size_t skip_preamble() const {
    size_t start = 0;
    for (size_t i = 1; i + 1 < std::min(rows_.size(), kSampleRows); ++i) {
      if (rows_[i - 1].extent > 2 || is_value(sheet_.cell(rows_[i - 1], 0))) break;
      if (same_cells(rows_[i], rows_[start])) break;
      const bool heads = rows_[i].extent >= width_ && has_words(rows_[i]) && !holds_value(rows_[i]);
      if (rows_[i].after_gap && heads) start = i;
    }
    return start;
  }

  /// Of the rows above the data, the one with the most names.
  std::optional<size_t> find_header() const {
    if (format_.header || value_columns_.empty()) return 0;
    std::optional<size_t> best;
    for (size_t i = skip_preamble(); i < std::min(rows_.size(), kSampleRows); ++i) {
      const Row& row = rows_[i];
      const bool headed = best && rows_[*best].extent >= width_;
      if (headed && (holds_value(row) || is_units(row))) break;
      const bool is_data = holds_value(row) && !has_words(row);
      if (is_data && (row.extent >= width_ || is_value(sheet_.cell(row, 0)))) {
        // Years or wavelengths may be the names, after a first that is a word.
        const bool wide_form = !is_value(sheet_.cell(row, 0)) && !headed && row.extent > 2;
        return wide_form && (!best || rows_[*best].extent <= 2) ? i : best;
      }
      const size_t names = count_names(row), most = best ? count_names(rows_[*best]) : 0;
      if (names > most || (names == most && !headed)) best = i;
    }
    return best;
  }

  /// NumPy and gnuplot write the header as the last comment above the data.
  std::optional<Row> commented_header(const Row& first_data) const {
    std::optional<Row> found;
    for (Row row : comments_) {
      if (row.line > first_data.line) break;
      if (sheet_.separator == ' ' && sheet_.cell(row, 0) == "#") {
        row = {row.line, row.first + 1, row.count - 1, row.extent - 1};
      }
      if (row.extent >= width_ && !holds_value(row)) found = row;
    }
    return found;
  }

  void take_header() {
    const std::optional<size_t> position = find_header();
    header_ = position ? rows_[*position] : commented_header(rows_[0]);
    if (!header_) {
      throw InputError(sheet_.at(
          rows_[0],
          "no row above the data names the columns; add one, or set header = false to "
          "call them column1, column2 and so on, or header = true if this row names them"));
    }
    for (size_t j = 0; j < header_->extent; ++j) headers_.emplace_back(sheet_.cell(*header_, j));
    if (header_->hashed && headers_[0].size() > 1) {
      headers_[0] = std::string(trim(std::string_view(headers_[0]).substr(1)));
    }
    if (position) rows_.erase(rows_.begin(), rows_.begin() + *position + 1);
    if (!rows_.empty() && is_units(rows_[0])) {
      note(rows_[0], "a row of units");
      rows_.erase(rows_.begin());
    }
    std::erase_if(rows_, [&](const Row& row) {
      const bool repeats = !value_columns_.empty() && same_cells(row, *header_) && has_words(row);
      if (repeats) note(row, "a repeat of the header");
      return repeats;
    });
  }

  /// Lone texts below the data, where they cannot be rows whose values are all missing.
  void drop_footnotes() {
    if (width_ < 2) return;
    size_t end = rows_.size();
    for (size_t i = end; i-- > 0 && rows_[i].extent == 1 && !holds_value(rows_[i]);) {
      if (rows_[i].after_gap || has_words(rows_[i])) end = i;
    }
    for (size_t i = end; i < rows_.size(); ++i) note(rows_[i], "a footnote");
    rows_.resize(end);
  }

  void settle_width() {
    size_t width = headers_.size();
    for (const Row& row : rows_) {
      if (header_ && row.count > header_->count && row.extent > header_->extent) {
        throw InputError(sheet_.at(
            row, fmt::format("this row has {} cells, but the header on line {} has {}; put quotes "
                             "around a cell that holds the separator, or set 'separator', or leave "
                             "the row out with skip = \"{}\"",
                             row.count, header_->line, header_->count, row.line)));
      }
      width = std::max<size_t>(width, row.extent);
    }
    if (width * rows_.size() > kMaxDataCells) {
      throw InputError(fmt::format("{}: {} rows of {} columns are more than the limit of {} cells",
                                   sheet_.file, rows_.size(), width, kMaxDataCells));
    }
    headers_.resize(width);
  }

  const Sheet& sheet_;
  const Format& format_;
  Rows rows_, comments_;
  size_t width_ = 0;
  Indices value_columns_;
  std::optional<Row> header_;
  std::vector<std::string> headers_, notes_;
};

}  // namespace

TableLayout find_layout(Sheet& sheet, const Format& format) {
  return LayoutFinder(sheet, format).find();
}

}  // namespace retrodict::impl
