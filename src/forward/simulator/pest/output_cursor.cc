// Carries out an instruction file's instructions on a model's output.

#include <fmt/core.h>

#include <algorithm>

#include "data/cell.h"
#include "forward/simulator/model_files.h"
#include "forward/simulator/pest/instruction_file.h"
#include "forward/simulator/text.h"

namespace retrodict::impl::pest {
namespace {

/// As in PEST++. PEST itself does not count the comma.
constexpr std::string_view kSeparators = " \t,";

/// Whether the word at `at` is like "12,5", among other words and with no point in the line.
bool has_decimal_comma(std::string_view line, size_t at) {
  if (line.find('.') != line.npos) return false;
  const size_t start = line.find_last_of(" \t;=", at) + 1;
  const std::string_view word = line.substr(start, line.find_first_of(" \t;", at) - start);
  const size_t comma = word.find(',');
  if (comma == word.npos || comma == 0 || comma + 1 == word.size()) return false;
  return word != without_margins(line) && number_of(std::string(word).replace(comma, 1, "."));
}

/// Before `start`, if the field from there to `end` has lost its sign or its first digits.
size_t start_of_number(std::string_view line, size_t start, size_t end) {
  if (start == 0 || line[start] == '-' || line[start] == '+') return start;
  if (line[start - 1] == '-') return start - 1;
  const size_t word = line.find_last_of(" \t,;=", start - 1) + 1;
  return number_of(line.substr(word, end - word)) ? word : start;
}

/// Past `end`, if the field has lost more than its last decimals.
size_t end_of_number(std::string_view line, size_t start, size_t end) {
  std::string_view rest = line.substr(start);
  // A second point shows that the digits belong to the next field.
  if (!take_number(rest) || rest.starts_with('.') || line.size() - rest.size() <= end) return end;
  const size_t whole = line.size() - rest.size();
  if (line[end] == '-' || line[end] == '+') return end;
  const bool has_exponent = line.substr(start, whole - start).find_first_of("EeDd") != line.npos;
  return has_exponent || line.substr(start, end - start).find('.') == line.npos ? whole : end;
}

/// It only moves down the file, and to the right along a line.
class OutputCursor {
 public:
  OutputCursor(const InstructionFile& instructions, std::string_view output)
      : source_(instructions), lines_(lines_of(without_byte_order_mark(output))) {}

  Vector read() {
    Vector values;
    for (; step_ < source_.instructions.size(); ++step_) {
      const Instruction& now = source_.instructions[step_];
      if (!now.reads_number()) {
        move(now);
      } else if (const std::string_view word = take_word(now); now.is_observation()) {
        values.push_back(value_of(word, now));
      }
    }
    return values;
  }

 private:
  using Kind = Instruction::Kind;

  [[noreturn]] void fail(std::string_view fault) const {
    const Instruction& now = source_.instructions[step_];
    throw UnreadableOutput(fmt::format("{}, for {} at {}:{}", fault, quote_cell(now.spelling),
                                       source_.file.source->name, now.line));
  }
  [[noreturn]] void fail_on_line(std::string_view fault) const {
    fail(fmt::format("line {} {}", row_, fault));
  }

  /// The secondary marker that comes `ahead` instructions on, or null.
  const std::string* marker_after(size_t ahead) const {
    const auto& all = source_.instructions;
    const bool is_there = step_ + ahead < all.size() && all[step_ + ahead].kind == Kind::secondary;
    return is_there ? &all[step_ + ahead].text : nullptr;
  }

  void go_down(size_t count) {
    if (count > lines_.size() - row_) fail(fmt::format("ends at line {}", lines_.size()));
    row_ += count;
    line_ = lines_[row_ - 1];
    passed_ = 0;
  }

  bool pass(const std::string& marker) {
    const size_t found = line_.find(marker, passed_);
    if (found != line_.npos) passed_ = found + marker.size();
    return found != line_.npos;
  }

  /// The line must also hold the secondary markers that directly follow the primary one.
  void find_line(const std::string& primary) {
    const size_t start = row_;
    while (row_ < lines_.size()) {
      go_down(1);
      if (!pass(primary)) continue;
      size_t ahead = 1;
      while (marker_after(ahead) && pass(*marker_after(ahead))) ++ahead;
      if (marker_after(ahead)) continue;
      step_ += ahead - 1;
      return;
    }
    fail(fmt::format("has no line with the marker{}{}", marker_after(1) ? "s" : "",
                     start > 0 ? fmt::format(" below line {}", start) : ""));
  }

  /// A tab may stand for one column or for up to eight.
  void refuse_tabs_before(size_t column) const {
    if (line_.substr(0, column).find('\t') == line_.npos) return;
    fail_on_line("has tabs, so its columns cannot be counted");
  }

  void move(const Instruction& now) {
    if (now.kind == Kind::advance) {
      go_down(now.first);
    } else if (now.kind == Kind::primary) {
      find_line(now.text);
    } else if (now.kind == Kind::secondary) {
      if (!pass(now.text)) fail_on_line(fmt::format("lacks the marker after column {}", passed_));
    } else if (now.kind == Kind::whitespace) {
      passed_ = line_.find_first_not_of(kSeparators, line_.find_first_of(kSeparators, passed_));
      if (passed_ == line_.npos) fail_on_line("has no further word");
    } else {
      refuse_tabs_before(now.first);
      if (now.first < passed_) fail_on_line(fmt::format("was read up to column {}", passed_));
      if (now.first > line_.size()) fail_on_line(fmt::format("ends at column {}", line_.size()));
      passed_ = now.first;
    }
  }

  std::string_view take_word(const Instruction& now) {
    if (now.kind == Kind::non_fixed) return take_next_word(now);
    refuse_tabs_before(now.last);
    const size_t start = line_.find_first_not_of(kSeparators, now.first - 1);
    if (start >= now.last) fail_on_line("is blank in those columns");
    if (now.kind == Kind::fixed) return take_field(now);
    if (start < passed_ && source_.instructions[step_ - 1].reads_number()) {
      fail_on_line("has the previous number in those columns");
    }
    return take(line_.find_last_of(kSeparators, start) + 1,
                line_.find_first_of(kSeparators, start));
  }

  /// Fields may touch, so a number may go on past the columns if an instruction deals with the
  /// rest.
  std::string_view take_field(const Instruction& now) {
    const size_t passed = passed_;
    const std::string_view field = without_margins(take(now.first - 1, now.last));
    const size_t start = field.data() - line_.data(), end = start + field.size();
    const auto& all = source_.instructions;
    const bool next_adjoins = step_ + 1 < all.size() && all[step_ + 1].kind == Kind::fixed &&
                              all[step_ + 1].first == end + 1;
    const size_t from = passed == start ? start : start_of_number(line_, start, end);
    const size_t to = next_adjoins ? end : end_of_number(line_, start, end);
    if (now.is_observation() && number_of(field) && to - from > field.size()) {
      fail_on_line(fmt::format("has {}, of which those columns hold only {}",
                               quote_cell(line_.substr(from, to - from)), quote_cell(field)));
    }
    return field;
  }

  /// It ends at a separator, or where the next instruction's marker starts.
  std::string_view take_next_word(const Instruction& now) {
    const size_t start = line_.find_first_not_of(kSeparators, passed_);
    if (start == line_.npos) fail_on_line("has no further word");
    // To pass over the empty cell would give the next one's number in its place.
    if (source_.instructions[step_ - 1].kind == Kind::secondary && line_[passed_ - 1] == ',' &&
        line_.find(',', passed_) < start) {
      if (now.is_observation()) fail_on_line("has an empty cell");
      return {};
    }
    size_t end = std::min(line_.find_first_of(kSeparators, start), line_.size());
    if (const std::string* marker = marker_after(1)) {
      const size_t cut = line_.find(*marker, start + 1);
      // A marker such as "-" may also be part of the number.
      if (cut < end && !(number_of(line_.substr(start, end - start)) &&
                         line_.find(*marker, end) != line_.npos)) {
        end = cut;
      }
    }
    return take(start, end);
  }

  std::string_view take(size_t start, size_t end) {
    passed_ = std::min(end, line_.size());
    return line_.substr(start, passed_ - start);
  }

  double value_of(std::string_view word, const Instruction& now) const {
    const std::optional<double> value = number_of(word);
    if (!value) fail_on_line(fmt::format("has {} in place of a number", quote_cell(word)));
    if (now.kind != Kind::fixed && word.find('.') == word.npos &&
        has_decimal_comma(line_, word.data() - line_.data())) {
      fail_on_line("has decimal commas, or mixes commas with blanks");
    }
    return *value;
  }

  const InstructionFile& source_;
  std::vector<std::string_view> lines_;
  std::string_view line_;
  size_t step_ = 0;    ///< the instruction in hand
  size_t row_ = 0;     ///< the number of `line_`, from 1
  size_t passed_ = 0;  ///< how many of its characters are behind the cursor
};

}  // namespace

Vector InstructionFile::read(std::string_view output) const {
  return OutputCursor(*this, output).read();
}

}  // namespace retrodict::impl::pest
