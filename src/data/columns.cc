#include "data/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "data/cell.h"
#include "data/dates.h"
#include "data/labels.h"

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
  ColumnReader(const Sheet& sheet, TableLayout& layout, const Format& format, size_t index)
      : sheet_(sheet), layout_(layout), rows_(layout.rows), format_(format), index_(index) {
    column_.header = layout.headers[index];
    missing_codes_ = format.missing_codes();
  }

  void try_numbers(MarksSeen& seen) {
    if (!format_.date_format.empty() && take_dates({format_.date_format})) return;
    if (format_.decimal != ',') with_point_ = read_numbers('.');
    if (format_.decimal != '.') with_comma_ = read_numbers(',');
    seen.point |= with_point_.complete && !with_comma_.complete;
    seen.comma |= with_comma_.complete && !with_point_.complete;
  }

  Column finish(const MarksSeen& seen, bool names_groups) {
    if (column_.numbers.empty() && take_numbers(seen)) {
      names_groups ? keep_number_labels() : doubt_long_numbers();
      return std::move(column_);
    }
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

  std::string about(size_t row, std::string_view what) const {
    const std::string name =
        column_.header.empty() ? std::to_string(index_ + 1) : quote_cell(column_.header);
    return sheet_.at(rows_[row],
                     fmt::format("{} in column {} {}", quote_cell(cell(row)), name, what));
  }
  void set_fault(size_t row, std::string_view what) { column_.fault = about(row, what); }
  void add_doubt(size_t row, std::string_view what) {
    if (layout_.used[index_]) layout_.doubts.push_back(about(row, what));
  }

  void keep_number_labels() {
    column_.number_labels = true;
    for (size_t i = 0; i < rows_.size(); ++i) {
      column_.texts.push_back(number_label(cell(i), column_.numbers[i]));
    }
  }

  void doubt_long_numbers() {
    constexpr size_t kExactDigits = 15;
    std::unordered_map<double, std::string_view> seen;
    for (size_t i = 0; i < rows_.size() && layout_.used[index_]; ++i) {
      const std::string_view text = cell(i);
      if (text.size() <= kExactDigits || text.find_first_not_of("0123456789") != text.npos)
        continue;
      const std::string_view other = seen.emplace(column_.numbers[i], text).first->second;
      if (other == text) continue;
      add_doubt(i, fmt::format("has too many digits to differ from {} as a number; to compare it "
                               "as a label, put quotes around the value in the formula",
                               quote_cell(other)));
      return;
    }
  }

  void keep_texts() {
    column_.texts.reserve(rows_.size());
    for (size_t i = 0; i < rows_.size(); ++i) column_.texts.emplace_back(cell(i));
  }

  /// For a column that reads under either mark, with the one in `row` as the decimal mark or not.
  bool settle_mark(size_t row, bool is_point, const MarksSeen& seen) {
    if (is_point ? !seen.comma && (seen.point || sheet_.separator == ',')
                 : seen.comma && !seen.point) {
      return true;
    }
    const std::string doubt =
        fmt::format(R"(could be {} or {}; set decimal = "." for the first, or )"
                    R"(decimal = "," for the second)",
                    with_point_.values[row], with_comma_.values[row]);
    // Three decimals throughout are common. Among them, a whole number such as 980 is not.
    bool has_hundreds = false;
    for (size_t i = 0; i < rows_.size(); ++i) {
      has_hundreds |=
          std::abs(with_point_.values[i]) >= 100 && with_point_.values[i] == with_comma_.values[i];
    }
    if (!is_point || seen.comma || sheet_.separator == ';' || has_hundreds) {
      set_fault(row, doubt);
      return false;
    }
    add_doubt(row, doubt + ". The first was taken");
    return true;
  }

  /// A year such as 68 is read as 2068, and 69 as 1969. The row of a date that another choice of
  /// century would bring nearer to the rest, if there is one.
  static std::optional<size_t> find_wrong_century(const Vector& seconds) {
    Vector sorted = seconds;
    std::erase_if(sorted, [](double x) { return std::isnan(x); });
    std::ranges::sort(sorted);
    constexpr double kCentury = 36525 * kSecondsInDay;
    for (size_t i = 1; i < sorted.size(); ++i) {
      if (sorted[i] - sorted[i - 1] <= kCentury - (sorted.back() - sorted.front())) continue;
      return std::ranges::find(seconds, sorted.back()) - seconds.begin();
    }
    return std::nullopt;
  }

  /// Other columns may show that a mark is the decimal one, never that it sets off thousands.
  bool take_numbers(const MarksSeen& seen) {
    bool use_point = with_point_.complete;
    if (with_point_.complete && with_comma_.complete) {
      if (const auto row = first_difference(with_point_, with_comma_)) {
        use_point = cell(*row).find('.') != std::string_view::npos;
        if (!settle_mark(*row, use_point, seen)) return false;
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

  static double span_of(const Reading& reading) {
    double least = kInfinity, most = -kInfinity;
    for (const double x : reading.values) {
      least = std::fmin(least, x);
      most = std::fmax(most, x);
    }
    return most - least;
  }

  /// 24.03.14 commonly has the day first. That is in doubt if the dates lie closer the other way.
  void doubt_year_last(const std::string& taken, const Reading& reading) {
    if (!taken.starts_with("%d") || !taken.ends_with("%y")) return;
    std::string swapped = taken;
    std::swap(swapped[1], swapped.back());
    const Reading other = read_moments(swapped);
    if (!other.complete || span_of(other) >= span_of(reading)) return;
    add_doubt(
        first_filled(),
        fmt::format(R"(could have its day or its year first; set date_format = "{}" or "{}". )"
                    "The first was taken",
                    taken, swapped));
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
    if (chosen_format->find("%y") != std::string::npos ||
        chosen_format->find("%D") != std::string::npos) {
      if (const auto row = find_wrong_century(chosen.values)) {
        set_fault(*row,
                  "has a two-digit year whose century is in doubt, as 69 is read as 1969 and 68 "
                  "as 2068; write the years with four digits");
        return true;
      }
    }
    if (formats.size() > 1) doubt_year_last(*chosen_format, chosen);
    double earliest = kInfinity;
    for (const double seconds : chosen.values) earliest = std::fmin(earliest, seconds);
    if (earliest == kInfinity) return false;
    const auto counts_days = [&](const Sheet::Row& row) {
      return is_duration(sheet_.cell(row, index_));
    };
    if (std::ranges::any_of(rows_, counts_days)) earliest = 0;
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
    } else if (row == first_filled() && holds_clock(cell(row))) {
      set_fault(row, "is not a date or time in a known form; set date_format");
    } else if (is_number(cell(row))) {
      set_fault(row,
                format_.decimal
                    ? fmt::format(R"(does not fit decimal = "{}")", *format_.decimal)
                    : "has another decimal mark than the numbers above it; use one throughout");
    } else if (is_censored(cell(row)) && starts_with_digits()) {
      set_fault(row, fmt::format("is not a number. If the value lay past a limit, write the limit "
                                 "in its place and use a "
                                 "likelihood such as censored(normal(mu, sigma), {}=LIMIT); "
                                 "missing = \"{}\" would leave "
                                 "it out, and bias the fit",
                                 is_above(cell(row)) ? "upper" : "lower",
                                 unquoted(quote_cell(cell(row)))));
    } else if (starts_with_digits() && has_other_form(row)) {
      set_fault(row, R"(is not a number, and most of the column is like it; write numbers with no )"
                     R"(unit or % sign, or for dates set date_format, such as "%d-%b" for 28-Feb)");
    } else if (starts_with_digits()) {
      set_fault(
          row, fmt::format(
                   "is not a number; correct it, or set missing = \"{}\" to read it as "
                   "missing{}",
                   unquoted(quote_cell(cell(row))),
                   sheet_.file.empty()
                       ? ""
                       : fmt::format(R"(, or skip = "{}" to leave out its row)", rows_[row].line)));
    }
  }

  /// Whether this cell and most others hold digits, but no value.
  bool has_other_form(size_t row) const {
    const auto is_odd = [](std::string_view text) {
      return text.find_first_of("0123456789") != text.npos && !is_number(text);
    };
    size_t odd = 0, filled = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (missing(cell(i))) continue;
      ++filled;
      odd += is_odd(cell(i));
    }
    return is_odd(cell(row)) && 2 * odd > filled;
  }

  static bool holds_clock(std::string_view text) {
    const size_t colon = text.find(':', 1);
    return colon != text.npos && starts_with_digit(text.substr(colon - 1)) &&
           starts_with_digit(text.substr(colon + 1));
  }

  static bool is_above(std::string_view text) {
    return text.starts_with('>') || text.starts_with("≥") || fold_case(text).starts_with("ov");
  }

  static std::string unquoted(const std::string& text) { return text.substr(1, text.size() - 2); }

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
  TableLayout& layout_;
  const Rows& rows_;
  const Format& format_;
  size_t index_;
  Vector missing_codes_;
  Reading with_point_, with_comma_;
  size_t dates_read_ = 0;
  Column column_;
};

}  // namespace

std::vector<Column> read_columns(const Sheet& sheet, TableLayout& layout, const Format& format,
                                 const WantedNames& labels) {
  std::vector<ColumnReader> readers;
  readers.reserve(layout.headers.size());
  MarksSeen seen;
  for (size_t j = 0; j < layout.headers.size(); ++j) {
    readers.emplace_back(sheet, layout, format, j).try_numbers(seen);
  }
  std::vector<Column> columns;
  columns.reserve(readers.size());
  for (size_t j = 0; j < readers.size(); ++j) {
    columns.push_back(readers[j].finish(seen, labels.wants(layout.headers[j], j)));
  }
  return columns;
}

}  // namespace retrodict::impl
