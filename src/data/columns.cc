#include "data/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

/// A column under one way of reading its cells, as far as the first cell that does not fit.
struct Reading {
  Vector values;
  bool complete = false;
};

/// The first row at which two complete readings differ.
std::optional<size_t> first_difference(const Reading& a, const Reading& b) {
  for (size_t i = 0; i < a.values.size(); ++i) {
    if (a.values[i] != b.values[i] && !std::isnan(a.values[i])) return i;
  }
  return std::nullopt;
}

/// The decimal marks that some column of the file can be read with alone.
struct MarksSeen {
  bool point = false, comma = false;
};

class ColumnReader {
 public:
  ColumnReader(const Sheet& sheet, const TableLayout& layout, const Format& format, size_t index)
      : sheet_(sheet), rows_(layout.rows), format_(format), index_(index) {
    column_.header = layout.headers[index];
    for (const std::string& spelling : format.missing) {
      if (const auto code = read_number(spelling, format.decimal.value_or('.'))) {
        missing_codes_.push_back(*code);
      }
    }
  }

  void try_numbers(MarksSeen& seen) {
    if (!format_.date_format.empty() && take_dates({format_.date_format})) return;
    if (format_.decimal != ',') with_point_ = read_numbers('.');
    if (format_.decimal != '.') with_comma_ = read_numbers(',');
    seen.point |= with_point_.complete && !with_comma_.complete;
    seen.comma |= with_comma_.complete && !with_point_.complete;
  }

  Column finish(const MarksSeen& seen) {
    if (column_.numbers.empty() && take_numbers(seen)) return std::move(column_);
    if (column_.numbers.empty() && dates_read_ > first_filled() && dates_read_ < rows_.size()) {
      set_fault(dates_read_, fmt::format("does not fit date_format = \"{}\"", format_.date_format));
    }
    const bool settled = !column_.numbers.empty() || !column_.fault.empty();
    if (!settled && !take_dates(date_formats()) && !take_truths()) explain_text();
    keep_texts();
    return std::move(column_);
  }

 private:
  std::string_view cell(size_t row) const { return sheet_.cell(rows_[row], index_); }

  bool missing(std::string_view text) const {
    return is_missing(text) || std::ranges::find(format_.missing, text) != format_.missing.end();
  }

  template <class Parse>
  Reading read(Parse parse) const {
    Reading reading;
    for (size_t i = 0; i < rows_.size(); ++i) {
      const std::optional<double> value = missing(cell(i)) ? kNaN : parse(cell(i));
      if (!value) return reading;
      reading.values.push_back(*value);
    }
    reading.complete = true;
    return reading;
  }

  Reading read_numbers(char decimal) const {
    return read([&](std::string_view text) -> std::optional<double> {
      const std::optional<double> value = read_number(text, decimal);
      return value && std::ranges::count(missing_codes_, *value) ? kNaN : value;
    });
  }

  void set_fault(size_t row, std::string_view what) {
    const std::string name =
        column_.header.empty() ? std::to_string(index_ + 1) : quote_cell(column_.header);
    column_.fault =
        sheet_.at(rows_[row], fmt::format("{} in column {} {}", quote_cell(cell(row)), name, what));
  }

  void keep_texts() {
    column_.texts.reserve(rows_.size());
    for (size_t i = 0; i < rows_.size(); ++i) column_.texts.emplace_back(cell(i));
  }

  /// Other columns may show that a mark is the decimal one, never that it sets off thousands.
  bool take_numbers(const MarksSeen& seen) {
    bool use_point = with_point_.complete;
    if (with_point_.complete && with_comma_.complete) {
      if (const auto row = first_difference(with_point_, with_comma_)) {
        use_point = cell(*row).find('.') != std::string_view::npos;
        const bool settled = use_point ? !seen.comma && (seen.point || sheet_.separator != ';')
                                       : seen.comma && !seen.point;
        if (!settled) {
          set_fault(*row, fmt::format(R"(could be {} or {}; set decimal = "." for the first, or )"
                                      R"(decimal = "," for the second)",
                                      with_point_.values[*row], with_comma_.values[*row]));
          return false;
        }
      }
    }
    Reading& chosen = use_point ? with_point_ : with_comma_;
    if (chosen.complete) column_.numbers = std::move(chosen.values);
    return chosen.complete;
  }

  Reading read_moments(const std::string& date_format) const {
    std::optional<bool> zoned;
    return read([&](std::string_view text) -> std::optional<double> {
      const std::optional<Moment> moment = read_moment(text, date_format);
      if (!moment || moment->zoned != zoned.value_or(moment->zoned)) return std::nullopt;
      zoned = moment->zoned;
      return moment->seconds;
    });
  }

  /// True where the cells are dates, even if it is in doubt which dates.
  bool take_dates(const std::vector<std::string>& formats) {
    Reading chosen;
    const std::string* chosen_format = nullptr;
    for (const std::string& date_format : formats) {
      Reading reading = read_moments(date_format);
      dates_read_ = std::max(dates_read_, reading.values.size());
      if (!reading.complete) continue;
      if (!chosen_format) {
        chosen = std::move(reading);
        chosen_format = &date_format;
      } else if (const auto row = first_difference(chosen, reading)) {
        set_fault(*row,
                  fmt::format(R"(could be either of two dates; set date_format = "{}" or "{}")"
                              " (%d is the day and %m the month)",
                              *chosen_format, date_format));
        return true;
      }
    }
    if (!chosen_format) return false;
    double earliest = kInfinity;
    for (const double seconds : chosen.values) earliest = std::fmin(earliest, seconds);
    if (earliest == kInfinity) return false;
    for (double& seconds : chosen.values) seconds = (seconds - earliest) / kSecondsInDay;
    column_.numbers = std::move(chosen.values);
    column_.date_origin = earliest / kSecondsInDay;
    return true;
  }

  bool take_truths() {
    Reading reading = read(read_truth);
    if (reading.complete) column_.numbers = std::move(reading.values);
    return reading.complete;
  }

  /// Names the cell that keeps the column from being numbers or dates, if it comes near to either.
  void explain_text() {
    const size_t numbers_read = std::max(with_point_.values.size(), with_comma_.values.size());
    const size_t row = std::max(numbers_read, dates_read_);
    if (row >= rows_.size()) return;
    if (dates_read_ > numbers_read && is_moment(cell(first_filled()))) {
      set_fault(row, "is not a date or time like those above it; correct it, or set date_format");
    } else if (is_number(cell(row))) {
      set_fault(row,
                format_.decimal
                    ? fmt::format(R"(does not fit decimal = "{}")", *format_.decimal)
                    : "has another decimal mark than the numbers above it; use one throughout");
    } else if (starts_with_digits() && row == 0 && opens_with_words()) {
      set_fault(row,
                fmt::format(R"(is not a number; if this row is the header, set skip = "1-{}"; )"
                            R"(if it is not data at all, set skip = "{}")",
                            rows_[0].line - 1, rows_[0].line));
    } else if (starts_with_digits()) {
      set_fault(row,
                fmt::format("is not a number; correct it, or set missing = \"{}\" to read it as "
                            "missing, or skip = \"{}\" to leave out its row",
                            unquoted(quote_cell(cell(row))), rows_[row].line));
    }
  }

  static std::string unquoted(const std::string& text) { return text.substr(1, text.size() - 2); }

  /// Whether the first row might be a second row of headers.
  bool opens_with_words() const {
    for (size_t j = 0; j < rows_[0].extent; ++j) {
      const std::string_view text = sheet_.cell(rows_[0], j);
      if (is_value(text) || text.starts_with('<') || text.starts_with('#')) return false;
    }
    return rows_[0].extent > 1 && rows_[0].line > 1;
  }

  size_t first_filled() const {
    size_t row = 0;
    while (row + 1 < rows_.size() && missing(cell(row))) ++row;
    return row;
  }

  /// Whether some cell starts as a number does, if after a sign, bracket or currency symbol.
  bool starts_with_digits() const {
    for (size_t i = 0; i < rows_.size(); ++i) {
      const std::string_view text = cell(i);
      const size_t digit = text.substr(0, 5).find_first_of("0123456789");
      if (digit != text.npos && !(text[0] >= 'A' && text[0] <= 'z')) return true;
    }
    return false;
  }

  static constexpr double kSecondsInDay = 86400;
  const Sheet& sheet_;
  const Rows& rows_;
  const Format& format_;
  size_t index_;
  Vector missing_codes_;
  Reading with_point_, with_comma_;
  size_t dates_read_ = 0;
  Column column_;
};

}  // namespace

std::vector<Column> read_columns(const Sheet& sheet, const TableLayout& layout,
                                 const Format& format) {
  std::vector<ColumnReader> readers;
  readers.reserve(layout.headers.size());
  MarksSeen seen;
  for (size_t j = 0; j < layout.headers.size(); ++j) {
    readers.emplace_back(sheet, layout, format, j).try_numbers(seen);
  }
  std::vector<Column> columns;
  columns.reserve(readers.size());
  for (ColumnReader& reader : readers) columns.push_back(reader.finish(seen));
  return columns;
}

}  // namespace retrodict::impl
