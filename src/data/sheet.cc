#include "data/sheet.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <map>

#include "core/limits.h"
#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

// The separator is told from the start of a file, where the table may follow many details.
constexpr size_t kSampleRows = 1000;
constexpr size_t kSampleCells = 1 << 18;
constexpr char kNoSeparator = '\0';  // the file has one column

/// Takes the first line off `text`, whichever way it ends.
std::string_view take_line(std::string_view& text) {
  const auto* end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
  return line;
}

/// Excel's way of stating the separator in a file's first line.
std::optional<char> stated_separator(std::string_view text) {
  const std::string_view line = take_line(text);
  if (line.size() >= 5 && line.starts_with("sep=")) return line[4];
  return std::nullopt;
}

/// Feeds libcsv a line at a time, so that each row knows its line.
class Splitter {
 public:
  explicit Splitter(Sheet& sheet) : sheet_(sheet) {
    csv_init(&parser_, kLenient);
    csv_set_delim(&parser_, sheet.separator);
    csv_set_blk_size(&parser_, 1 << 20);
  }
  ~Splitter() { csv_free(&parser_); }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;

  /// False where a quote is left open; `row()` is then the row that opened it.
  bool split(std::string_view text, const Format& format, bool sample) {
    const size_t stated = stated_separator(text) ? 1 : 0;
    for (size_t number = 1; !text.empty(); ++number) {
      const bool enough = sheet_.rows.size() >= kSampleRows || sheet_.starts.size() >= kSampleCells;
      if (sample && enough && !within_row_) break;
      const std::string_view line = take_line(text);
      const bool skipped = std::ranges::any_of(format.skip, [&](const auto& range) {
        return range.first <= number && number <= range.second;
      });
      if (!within_row_ && (skipped || number == stated || line.starts_with("```"))) continue;
      if (!split_line(line, number)) return false;
    }
    return !within_row_;
  }
  const Sheet::Row& row() const { return row_; }

 private:
  static constexpr unsigned char kLenient = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;

  bool split_line(std::string_view line, size_t number) {
    if (!within_row_) {
      row_.line = number;
      row_.hashed = trim(line).starts_with('#');
    }
    // A cell that spans lines must be well formed, or one stray quote could swallow many rows.
    csv_set_opts(&parser_, within_row_ ? kLenient | CSV_STRICT : kLenient);
    within_row_ = true;
    rest_ = line;
    indent_ = 0;
    const bool parsed = feed(line) && feed("\n");
    if (within_row_ && row_.hashed) csv_fini(&parser_, on_cell, on_row, this);
    if (failure_) std::rethrow_exception(failure_);
    return parsed;
  }

  bool feed(std::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
  }

  /// Runs a step on libcsv's behalf, keeping exceptions out of its C frames.
  template <class Step>
  static void guarded(void* self, Step step) {
    auto& splitter = *static_cast<Splitter*>(self);
    try {
      if (!splitter.failure_) step(splitter);
    } catch (...) {
      splitter.failure_ = std::current_exception();
    }
  }
  static void on_cell(void* text, size_t size, void* self) {
    guarded(self, [&](Splitter& splitter) {
      if (text || splitter.sheet_.separator != ' ') splitter.add({static_cast<char*>(text), size});
    });
  }
  static void on_row(int /*terminator*/, void* self) {
    guarded(self, [](Splitter& splitter) { splitter.end_row(); });
  }

  void add(std::string_view cell) {
    cell = trim(cell);
    if (++row_.count > kMaxDataColumns) refuse(kMaxDataColumns, "columns");
    if (sheet_.starts.size() > kMaxDataCells) refuse(kMaxDataCells, "cells");
    if (!cell.empty()) row_.extent = row_.count;
    if (sheet_.separator == ' ') add_indent(cell);
    sheet_.characters += cell;
    sheet_.starts.push_back(sheet_.characters.size());
  }

  void add_indent(std::string_view cell) {
    const size_t found = rest_.find(cell);
    const size_t before = found == rest_.npos ? 0 : found;
    indent_ += count_characters(rest_.substr(0, before));
    sheet_.indents.push_back(indent_);
    if (found == rest_.npos) rest_ = {};  // it was not written as it reads
    indent_ += count_characters(cell);
    rest_.remove_prefix(std::min(rest_.size(), before + cell.size()));
  }

  void end_row() {
    const bool empty = row_.extent == 0;
    if (!empty) sheet_.rows.push_back(row_);
    if (sheet_.rows.size() > kMaxElements) refuse(kMaxElements, "rows");
    sheet_.starts.resize(row_.first + row_.extent + 1);
    if (sheet_.separator == ' ') sheet_.indents.resize(row_.first + row_.extent);
    row_ = {.first = row_.first + row_.extent, .after_gap = empty};
    within_row_ = false;
  }

  [[noreturn]] void refuse(size_t limit, std::string_view what) const {
    throw InputError(sheet_.at(row_, fmt::format("more than the limit of {} {}", limit, what)));
  }

  Sheet& sheet_;
  csv_parser parser_{};
  Sheet::Row row_;
  bool within_row_ = false;
  std::string_view rest_;  ///< of the line, after the last cell
  size_t indent_ = 0;      ///< of that rest
  std::exception_ptr failure_;
};

/// The start of a file, split at `separator`.
Sheet split_sample(std::string_view text, const std::string& file, char separator,
                   const Format& format) {
  Sheet sample{.file = file, .separator = separator};
  Splitter(sample).split(text, format, true);
  std::erase_if(sample.rows, [](const Sheet::Row& row) { return row.hashed; });
  return sample;
}

/// The most wanted names in a row that has, soon after it, a row of values with as many cells.
size_t count_names_in_header(const Sheet& sample, const WantedNames& wanted) {
  constexpr size_t kRowsOfUnits = 4;
  const Rows& rows = sample.rows;
  size_t most = 0;
  for (size_t i = 0; i < rows.size() && wanted.size() > 0; ++i) {
    if (rows[i].count < 2 || starts_with_digit(sample.cell(rows[i], 0))) continue;
    std::vector<std::string_view> cells(rows[i].extent);
    for (size_t j = 0; j < cells.size(); ++j) cells[j] = sample.cell(rows[i], j);
    const WantedNames::Match match = wanted.match(cells);
    for (size_t k = i + 1; match.names > most && k < std::min(rows.size(), i + 2 + kRowsOfUnits);
         ++k) {
      const auto is_filled = [&](size_t j) { return is_value(sample.cell(rows[k], j)); };
      const bool as_wide = rows[k].count == rows[i].count || rows[k].extent == rows[i].extent;
      if (as_wide && std::ranges::any_of(match.columns, is_filled)) most = match.names;
    }
  }
  return most;
}

/// How many rows of a sample make a table.
size_t count_fitting_rows(const Sheet& sample) {
  if (sample.separator == kNoSeparator) {
    // "1,5" is one number only under a header that names one column.
    const auto holds_value = [&](const Sheet::Row& row) { return is_value(sample.cell(row, 0)); };
    const auto first = std::ranges::find_if(sample.rows, holds_value);
    const bool headed = first != sample.rows.begin() && first != sample.rows.end() &&
                        sample.cell(first[-1], 0).find_first_of(",;\t") == std::string_view::npos;
    return headed ? 1 + std::ranges::count_if(sample.rows, holds_value) : 0;
  }
  std::map<size_t, size_t> rows_by_width;
  size_t most = 0;
  for (const Sheet::Row& row : sample.rows) {
    if (row.count > 1) most = std::max(most, ++rows_by_width[row.count]);
  }
  return most;
}

/// The separator that makes a header of the most wanted names, and then a table of the most rows.
char find_separator(std::string_view text, const std::string& file, const Format& format,
                    const WantedNames& wanted) {
  if (format.separator) return *format.separator;
  if (const auto stated = stated_separator(text)) return *stated;
  char best = ',';
  size_t best_names = 0, best_count = 0;
  for (const char separator : {'\t', ';', ',', '|', kNoSeparator, ' '}) {
    const Sheet sample = split_sample(text, file, separator, format);
    // One name may as well be a word in a title, or the header of a lone column.
    size_t names = count_names_in_header(sample, wanted);
    if (names < 2) names = 0;
    // Spaces also stand inside cells and after separators, so they need a clear lead.
    const size_t needed = separator == ' ' ? 2 * best_count : best_count;
    const size_t count = count_fitting_rows(sample);
    if (std::pair(names, count) > std::pair(best_names, needed)) {
      best = separator;
      best_names = names;
      best_count = count;
    }
  }
  return best;
}

}  // namespace

std::string Sheet::at(const Row& row, std::string_view message) const {
  if (file.empty()) return fmt::format("element {}: {}", row.line, message);
  return fmt::format("{}:{}: {}", file, row.line, message);
}

Sheet split_sheet(std::string_view text, std::string file, const Format& format,
                  const WantedNames& wanted) {
  const char separator = find_separator(text, file, format, wanted);
  Sheet sheet{.file = std::move(file), .separator = separator};
  sheet.characters.reserve(text.size());
  Splitter splitter(sheet);
  if (!splitter.split(text, format, false)) {
    throw InputError(sheet.at(splitter.row(),
                              "a quote opens in this row and is not closed where its cell ends; "
                              "inside quotes, write a quote twice"));
  }
  return sheet;
}

}  // namespace retrodict::impl
