#include "data/shape.h"

#include <algorithm>
#include <set>

#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

constexpr size_t kSurveyedRows = 200;
constexpr size_t kSurveyedColumns = 50;  // beside those that the problem uses
constexpr size_t kMostHeadingRows = 8;   // of units and formats under a header

enum class CellKind {
  blank,
  number,
  moment,
  numeral,  ///< no value, but meant as one: "<0.1", "12.5*", "#DIV/0!"
  word
};

CellKind kind_of(std::string_view cell, const Format& format) {
  if (is_missing(cell) || std::ranges::count(format.missing, cell) > 0) return CellKind::blank;
  if (is_number(cell) || read_truth(cell)) return CellKind::number;
  if (is_moment(cell) || (!format.date_format.empty() && read_moment(cell, format.date_format))) {
    return CellKind::moment;
  }
  const bool error = cell.starts_with('#') && cell.size() > 1;
  return error || is_censored(cell) || starts_with_digit(cell) ? CellKind::numeral : CellKind::word;
}

class BlockMeasurer {
  using Row = Sheet::Row;

 public:
  BlockMeasurer(const TableSearch& search, const std::optional<Row>& header, size_t below)
      : search_(search), sheet_(search.sheet), rows_(search.rows) {
    block_ = {.header = header, .below = below, .first = below, .end = below};
    if (header) block_.match = search.wanted.match(header_cells(sheet_, *header));
  }

  Block measure() {
    find_span();
    skip_labelled_details();
    survey_first_rows();
    while (block_.header && block_.first + 1 < rows_.size() &&
           block_.first < block_.below + kMostHeadingRows && describes_columns(block_.first)) {
      ++block_.first;
    }
    block_.first_values = std::max(block_.first_values, block_.first);
    find_end();
    for (const ColumnCounts& column : columns_) {
      if (column.holds_values()) block_.value_columns.push_back(column.index);
    }
    return std::move(block_);
  }

 private:
  struct ColumnCounts {
    size_t index = 0;
    bool used = false;  ///< by the problem; every column is, where it names none
    size_t numbers = 0, moments = 0, words = 0, blanks = 0;
    /// Words may stand among the numbers of a column that nothing uses, and then show nothing.
    bool holds_values() const {
      return used ? 2 * (numbers + moments) > words : numbers + moments > 0 && words == 0;
    }
    bool holds_text() const { return words > 0 && numbers + moments == 0; }
    CellKind kind() const { return moments > numbers ? CellKind::moment : CellKind::number; }
  };

  /// How a row's cells compare with the columns so far.
  struct Comparison {
    size_t values = 0;   ///< in any column
    size_t fitting = 0;  ///< cells of their column's kind, where that is numbers or dates
    size_t misfits = 0;  ///< other filled cells there
    size_t words = 0;    ///< of the misfits
    size_t used_fitting = 0, used_misfits = 0;  ///< of those, in the columns in use
    size_t values_for_text = 0;
    bool lacks_key = false;  ///< in the first column of values that has had no gap
  };

  CellKind kind(const Row& row, size_t column) const {
    return kind_of(sheet_.cell(row, column), search_.format);
  }

  bool is_used(size_t column) const {
    return std::ranges::binary_search(block_.match.columns, column);
  }

  void find_span() {
    block_.right = kNoLimit;
    const Indices& used = block_.match.columns;
    const size_t width = block_.header ? block_.header->extent : kSurveyedColumns;
    const auto is_spacer = [&](size_t j) {
      if (!sheet_.cell(*block_.header, j).empty()) return false;
      for (size_t i = block_.below; i < std::min(rows_.size(), block_.below + kSurveyedRows); ++i) {
        if (i > block_.below && rows_[i].after_gap) break;
        if (!sheet_.cell(rows_[i], j).empty()) return false;
      }
      return true;
    };
    for (size_t j = 0; block_.header && j <= width && block_.right == kNoLimit; ++j) {
      if (!used.empty() && j < used.front() && is_spacer(j)) block_.left = j + 1;
      if (j > (used.empty() ? width - 1 : used.back()) && is_spacer(j)) block_.right = j;
    }
    for (size_t j = block_.left; j < std::min(width, block_.right); ++j) {
      if (j < block_.left + kSurveyedColumns || is_used(j))
        columns_.push_back({j, used.empty() || is_used(j)});
    }
  }

  /// Of a row, less any table beside this one.
  size_t extent(const Row& row) const {
    if (row.extent <= block_.right || !sheet_.cell(row, block_.right).empty()) return row.extent;
    size_t count = block_.right;
    while (count > block_.left && sheet_.cell(row, count - 1).empty()) --count;
    return count;
  }
  bool is_empty(const Row& row) const { return extent(row) <= block_.left; }
  bool is_lone_cell(const Row& row) const {
    return extent(row) == block_.left + 1 && widest_ > block_.left + 1;
  }
  bool is_too_wide(const Row& row) const {
    return extent(row) > std::max<size_t>(widest_, block_.header ? block_.header->count : 0);
  }
  bool follows_gap(size_t i) const {
    return i > block_.first && (rows_[i].after_gap || is_empty(rows_[i - 1]));
  }

  void survey(size_t i) {
    if (i < surveyed_to_ || surveyed_++ >= kSurveyedRows) return;
    surveyed_to_ = i + 1;
    narrowest_ = std::min(narrowest_, extent(rows_[i]));
    widest_ = std::max(widest_, extent(rows_[i]));
    for (ColumnCounts& column : columns_) {
      const CellKind found = kind(rows_[i], column.index);
      column.numbers += found == CellKind::number;
      column.moments += found == CellKind::moment;
      column.words += found == CellKind::word;
      column.blanks += found == CellKind::blank;
    }
  }

  /// Details of each channel may stand under the header, labelled in the column of times or scans:
  /// "Serial,1234", then "Unit,V". Unlike a row of data, the last has words where the values are.
  void skip_labelled_details() {
    const size_t lead = block_.left;
    const size_t limit = std::min(rows_.size(), block_.below + kMostHeadingRows + 1);
    std::set<std::string_view> labels;
    size_t data = block_.below;
    for (; data < limit && kind(rows_[data], lead) == CellKind::word; ++data) {
      const Row& row = rows_[data];
      const size_t names = search_.wanted.match(header_cells(sheet_, row)).names;
      const bool recurs = !labels.insert(sheet_.cell(row, lead)).second;
      if (row.after_gap || recurs || names >= block_.match.names) return;
    }
    if (data == block_.below || data == limit || !is_value(sheet_.cell(rows_[data], lead))) return;
    size_t words = 0;
    for (const ColumnCounts& column : columns_) {
      if (!is_value(sheet_.cell(rows_[data], column.index))) continue;
      const CellKind above = kind(rows_[data - 1], column.index);
      if (above != CellKind::word && above != CellKind::blank) return;
      words += above == CellKind::word;
    }
    if (words > 1) block_.first = data;
  }

  /// The first unbroken run of rows with values, and on until each column in use has shown a cell.
  void survey_first_rows() {
    for (size_t i = block_.first; i < std::min(rows_.size(), block_.below + kSurveyedRows); ++i) {
      const Comparison row = compare(rows_[i]);
      const bool gap = rows_[i].after_gap && (i > block_.below || block_.match.names == 0);
      const bool unlike_header = !block_.header || rows_[i].count != block_.header->count;
      if (surveyed_ == 0 && gap && row.values == 0 && (unlike_header || block_.match.names == 0))
        break;
      const bool awaited = block_.match.names > 0 && !unlike_header &&
                           std::ranges::any_of(columns_,
                                               [&](const ColumnCounts& column) {
                                                 return column.used && column.blanks == surveyed_;
                                               }) &&
                           row.used_misfits == 0;
      if (surveyed_ > 0 && !awaited &&
          (gap || row.values == 0 || (unlike_header && row.misfits > row.fitting)))
        break;
      if (row.values == 0) continue;
      if (surveyed_ == 0) block_.first_values = i;
      survey(i);
    }
  }

  Comparison compare(const Row& row) const {
    Comparison found;
    bool keyed = false;
    for (const ColumnCounts& column : columns_) {
      const CellKind cell = kind(row, column.index);
      const bool is_value = cell == CellKind::number || cell == CellKind::moment;
      found.values += is_value;
      found.values_for_text += is_value && column.holds_text();
      if (!column.holds_values()) {
        found.fitting += is_value && !column.holds_text();
        continue;
      }
      const bool fits = cell == column.kind() || cell == CellKind::numeral;
      found.fitting += fits;
      found.misfits += !fits && cell != CellKind::blank;
      found.used_fitting += fits && column.used;
      found.used_misfits += !fits && cell != CellKind::blank && column.used;
      found.words += cell == CellKind::word;
      if (!keyed && column.blanks == 0) found.lacks_key = !fits;
      keyed = keyed || column.blanks == 0;
    }
    return found;
  }

  bool recurs(size_t i, size_t column) const {
    for (size_t k = i + 1; k < surveyed_to_; ++k) {
      const bool among_values = compare(rows_[k]).values > 0;
      if (among_values && sheet_.cell(rows_[k], column) == sheet_.cell(rows_[i], column))
        return true;
    }
    return false;
  }

  /// Units, formats and the like: texts in the columns of values, and no value.
  bool describes_columns(size_t i) const {
    const Row& row = rows_[i];
    if (row.after_gap && i > block_.below) return false;
    size_t words = 0, numerals = 0, ones = 0, values = 0, longest = 0, filled = 0, dashes = 0;
    for (const ColumnCounts& column : columns_) {
      const std::string_view cell = sheet_.cell(row, column.index);
      const CellKind found = kind(row, column.index);
      filled += !cell.empty();
      dashes += !cell.empty() && cell.find_first_not_of('-') == cell.npos;
      if (!column.holds_values()) {
        numerals += found == CellKind::numeral;
        continue;
      }
      if (is_censored(cell) || (cell.size() > 1 && cell.starts_with('#'))) return false;
      if (found == CellKind::word || cell.starts_with("1/")) {
        if (found != CellKind::moment && recurs(i, column.index)) return false;
        if (found == CellKind::word && column.kind() == CellKind::moment) return !row.after_gap;
        words += found != CellKind::moment;
        if (name_of_header(cell) == cell) longest = std::max(longest, cell.size());
      }
      numerals += found == CellKind::numeral;
      ones += cell == "1";
      values += found == CellKind::number || found == CellKind::moment;
    }
    // "1" is the unit of a pure number in "s,1", but a value in "control,1".
    constexpr size_t kLongestSymbol = 4;
    if (values > ones || (ones >= words && ones > 0 && longest > kLongestSymbol)) return false;
    const bool formats = numerals == filled && filled > 1;  // such as "5s 20d 14n"
    return words > 0 || formats || (dashes == filled && filled > 0 && !row.after_gap);
  }

  /// Whether the row is the header of another table.
  bool heads_another(size_t i, const Comparison& comparison, bool set_apart) const {
    if (comparison.words == 0) return false;
    if (comparison.used_misfits == 0 && block_.header && rows_[i].count == block_.header->count)
      return false;
    const std::vector<std::string_view> cells = header_cells(sheet_, rows_[i]);
    if (block_.match.names > 0 && search_.wanted.match(cells).names >= block_.match.names) {
      return true;
    }
    std::set<std::string_view> names(cells.begin(), cells.end());
    if (comparison.values > 0 || names.size() - names.count("") < 2) return false;
    for (size_t k = i + 1; k < std::min(rows_.size(), i + kMostHeadingRows); ++k) {
      const Comparison next = compare(rows_[k]);
      if (next.values == 0) continue;
      if (!fits(next) || is_too_wide(rows_[k])) return true;
      // With the same shape above and below, it might be a row whose values are words.
      if (next.values_for_text > 0 && (set_apart || block_.match.names == 0)) return true;
      return set_apart && comparison.words > 1;
    }
    return false;
  }

  static bool fits(const Comparison& row) { return row.fitting > row.misfits && !row.lacks_key; }

  /// A row that adjoins the table and does not fit is kept, for its fault to be named, unless it is
  /// plainly a footnote.
  bool is_faulty_row(const Row& row, const Comparison& comparison) const {
    if (is_empty(row)) return false;
    if (comparison.words == 0 || (comparison.values > 0 && !comparison.lacks_key)) return true;
    if (block_.header && row.count == block_.header->count && !is_lone_cell(row)) return true;
    return extent(row) >= narrowest_ && extent(row) <= widest_ && !is_lone_cell(row);
  }

  /// A full row with a label in a column of numbers, such as "control" among doses, is data if the
  /// label recurs or nothing uses that column. It is not if a title stands above it.
  bool is_labelled_row(size_t i, const Comparison& comparison) const {
    const Row& row = rows_[i];
    const bool full =
        extent(row) >= narrowest_ || (block_.header && row.count == block_.header->count);
    if (!full || is_too_wide(row) || comparison.used_fitting == 0 || comparison.used_misfits > 1)
      return false;
    if (i - block_.end > kMostHeadingRows) return false;
    for (size_t k = block_.end; k < i; ++k) {
      if (is_lone_cell(rows_[k]) || compare(rows_[k]).used_misfits > 0) return false;
    }
    return std::ranges::all_of(
               columns_,
               [&](const ColumnCounts& column) {
                 const size_t j = column.index;
                 if (!column.holds_values() || kind(row, j) != CellKind::word) return true;
                 const bool recurs =
                     i + 1 < rows_.size() && sheet_.cell(rows_[i + 1], j) == sheet_.cell(row, j);
                 return column.kind() == CellKind::number && (!column.used || recurs);
               }) &&
           comparison.misfits == comparison.words;
  }

  /// Whether the rows that were passed over before row `i` hold nothing in the columns in use.
  bool are_subtitles(size_t i) const {
    for (size_t k = block_.end; k < i; ++k) {
      for (const ColumnCounts& column : columns_) {
        if (column.used && column.holds_values() &&
            kind(rows_[k], column.index) != CellKind::blank) {
          return false;
        }
      }
    }
    return true;
  }

  void find_end() {
    block_.end = block_.first;
    const auto lead = std::ranges::find_if(columns_, &ColumnCounts::holds_values);
    if (lead == columns_.end()) block_.end = rows_.size();
    for (size_t i = block_.end; i < rows_.size(); ++i) {
      const Row& row = rows_[i];
      const bool set_apart = follows_gap(i) || i > block_.end;
      // Most rows of a large file are settled here, with no cell parsed.
      if (!set_apart && starts_with_digit(sheet_.cell(row, lead->index))) {
        survey(i);
        block_.end = i + 1;
        continue;
      }
      if (repeats_heading(search_, block_, row)) {
        if (!are_subtitles(i)) break;
        block_.end = i + 1;
        continue;
      }
      const Comparison comparison = compare(row);
      if (heads_another(i, comparison, set_apart)) break;
      if (!set_apart) {
        if (fits(comparison) || is_faulty_row(row, comparison)) block_.end = i + 1;
      } else if (fits(comparison) && !is_too_wide(row) && !is_title(i)) {
        if (row.count <= last_value_column()) block_.stray = block_.stray.value_or(i);
        block_.end = i + 1;
      } else if (is_labelled_row(i, comparison)) {
        block_.stray = block_.stray.value_or(i);
        block_.end = i + 1;
      }
      if (block_.end > i && comparison.values > 0) survey(i);
    }
  }

  /// A number alone, such as a wavelength, with no row of data right under it.
  bool is_title(size_t i) const {
    return is_lone_cell(rows_[i]) && i + 1 < rows_.size() && !fits(compare(rows_[i + 1]));
  }

  size_t last_value_column() const {
    size_t last = 0;
    for (const ColumnCounts& column : columns_) {
      if (column.holds_values() && column.blanks == 0) last = column.index;
    }
    return last;
  }

  static constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();
  const TableSearch& search_;
  const Sheet& sheet_;
  const Rows& rows_;
  Block block_;
  std::vector<ColumnCounts> columns_;
  size_t surveyed_ = 0, surveyed_to_ = 0;
  size_t narrowest_ = kNoLimit, widest_ = 0;
};

}  // namespace

std::vector<std::string_view> header_cells(const Sheet& sheet, const Sheet::Row& row) {
  std::vector<std::string_view> cells(row.extent);
  for (size_t j = 0; j < cells.size(); ++j) cells[j] = sheet.cell(row, j);
  if (row.hashed && !cells.empty() && cells[0].size() > 1 && cells[0].starts_with('#')) {
    cells[0] =
        trim(cells[0].substr(std::min(cells[0].find_first_not_of('#'), cells[0].size() - 1)));
  }
  return cells;
}

Block measure_block(const TableSearch& search, const std::optional<Sheet::Row>& header,
                    size_t below) {
  return BlockMeasurer(search, header, below).measure();
}

bool repeats_heading(const TableSearch& search, const Block& block, const Sheet::Row& row) {
  const auto same = [&](const Sheet::Row& other) {
    if (row.extent != other.extent) return false;
    for (size_t j = 0; j < row.extent; ++j) {
      if (search.sheet.cell(row, j) != search.sheet.cell(other, j)) return false;
    }
    for (size_t j = 0; j < row.extent; ++j) {
      if (kind_of(search.sheet.cell(row, j), search.format) == CellKind::word) return true;
    }
    return block.first > block.below && !is_value(search.sheet.cell(row, 0));
  };
  return block.header &&
         (same(*block.header) ||
          std::any_of(search.rows.begin() + block.below, search.rows.begin() + block.first, same));
}

}  // namespace retrodict::impl
