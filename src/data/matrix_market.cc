#include "data/matrix_market.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/limits.h"
#include "data/cell.h"
#include "data/file_text.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

class MatrixMarketReader {
 public:
  MatrixMarketReader(const std::filesystem::path& file, const SourceLocation& named_at)
      // Comments may be in any encoding, and every byte is a character in this one.
      : file_(file.string()), text_(read_data_text(file, "ISO-8859-1", named_at)), rest_(text_) {
    constexpr std::string_view kByteOrderMark = "\u00EF\u00BB\u00BF";
    if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  }

  std::variant<SparseMatrix, Matrix> read() {
    read_banner();
    if (!next_line()) fail("the line that gives the matrix's size is missing");
    rows_ = whole_number("the number of rows", 1, kMaxElements);
    cols_ = whole_number("the number of columns", 1, kMaxElements);
    if (mirror_ != 0 && rows_ != cols_) fail("a symmetric matrix must be square");
    if (!sparse_) return read_array();
    const size_t count = whole_number("the number of entries", 0, kMaxElements);
    end_line();
    return read_entries(count);
  }

 private:
  [[noreturn]] void fail(std::string_view message) const {
    throw InputError(fmt::format("{}:{}: {}", file_, number_, message));
  }

  void take_line() {
    const size_t end = std::min(rest_.find_first_of("\r\n"), rest_.size());
    line_ = rest_.substr(0, end);
    rest_.remove_prefix(std::min(end + (rest_.substr(end, 2) == "\r\n" ? 2 : 1), rest_.size()));
    ++number_;
  }

  /// Passes over comments and blank lines. False at the end of the file.
  bool next_line() {
    while (!rest_.empty()) {
      take_line();
      const size_t first = line_.find_first_not_of(" \t");
      if (first != std::string_view::npos && line_[first] != '%') return true;
    }
    return false;
  }

  std::string_view word() {
    line_.remove_prefix(std::min(line_.find_first_not_of(" \t"), line_.size()));
    const std::string_view found = line_.substr(0, line_.find_first_of(" \t"));
    line_.remove_prefix(found.size());
    return found;
  }

  void end_line() {
    if (const std::string_view more = word(); !more.empty())
      fail(fmt::format("the line should end before {}", quote_cell(more)));
  }

  double number(std::string_view what) {
    const std::string_view written = word();
    if (written.empty()) fail(fmt::format("{} is missing", what));
    std::string digits(written.substr(written[0] == '+' ? 1 : 0));
    std::ranges::replace_if(digits, [](char c) { return c == 'D' || c == 'd'; }, 'e');  // Fortran's
    double value = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, fault] = std::from_chars(digits.data(), end, value);
    if (stop != end || fault != std::errc() || !std::isfinite(value))
      fail(fmt::format("{} must be a finite number, not {}", what, quote_cell(written)));
    return value;
  }

  size_t whole_number(std::string_view what, size_t least, size_t most) {
    const double value = number(what);
    if (value < least || value > most || value != std::floor(value))
      fail(
          fmt::format("{} must be a whole number from {} to {}, not {}", what, least, most, value));
    return static_cast<size_t>(value);
  }

  size_t choice(std::initializer_list<std::string_view> choices) {
    const std::string written = fold_case(word());
    const auto* found = std::ranges::find(choices, written);
    if (found != choices.end()) return found - choices.begin();
    fail(
        fmt::format("the first line has {} where it needs {}, as in %%MatrixMarket matrix "
                    "coordinate real general",
                    quote_cell(written), fmt::join(choices, " or ")));
  }

  void read_banner() {
    take_line();
    choice({"%%matrixmarket"});
    choice({"matrix"});
    sparse_ = choice({"coordinate", "array"}) == 0;
    has_values_ = choice({"pattern", "real", "integer", "double", "unsigned-integer"}) > 0;
    if (!sparse_ && !has_values_) fail("an array cannot be a pattern");
    mirror_ = static_cast<double>(choice({"skew-symmetric", "general", "symmetric"})) - 1;
  }

  void require_line(size_t done, size_t count) {
    if (!next_line()) fail(fmt::format("the file ends after {} of its {} entries", done, count));
  }

  void require_end(size_t count) {
    if (next_line()) fail(fmt::format("there are more than the {} entries announced", count));
  }

  SparseMatrix read_entries(size_t count) {
    Indices rows{0}, columns{0};  // an entry of 0 keeps an empty matrix from having none
    Vector values{0};
    if (count > 0) rows = columns = {}, values = {};
    bool below = false, above = false;
    for (size_t k = 0; k < count; ++k) {
      require_line(k, count);
      const size_t i = whole_number("the row", 1, rows_) - 1;
      const size_t j = whole_number("the column", 1, cols_) - 1;
      const double value = has_values_ ? number("the value") : 1;
      end_line();
      rows.push_back(i);
      columns.push_back(j);
      values.push_back(value);
      if (mirror_ == 0 || i == j) continue;
      (i > j ? below : above) = true;
      if (below && above)
        fail("a symmetric matrix lists one triangle, but this has entries in both");
      rows.push_back(j);
      columns.push_back(i);
      values.push_back(mirror_ * value);
    }
    require_end(count);
    return SparseMatrix::from_entries(rows_, cols_, rows, columns, values);
  }

  /// Column by column; of a symmetric matrix, from the diagonal down.
  Matrix read_array() {
    end_line();
    if (rows_ * cols_ > kMaxElements) {
      fail(fmt::format("this would have {} elements, and the limit on size is {}", rows_ * cols_,
                       kMaxElements));
    }
    const size_t skipped = mirror_ < 0 ? 1 : 0;
    const size_t count = mirror_ == 0 ? rows_ * cols_ : rows_ * (rows_ + 1) / 2 - skipped * rows_;
    Matrix matrix(rows_, cols_);
    size_t done = 0;
    for (size_t j = 0; j < cols_; ++j) {
      for (size_t i = mirror_ == 0 ? 0 : j + skipped; i < rows_; ++i) {
        require_line(done++, count);
        matrix(i, j) = number("the value");
        end_line();
        if (mirror_ != 0) matrix(j, i) = mirror_ * matrix(i, j);
      }
    }
    require_end(count);
    return matrix;
  }

  std::string file_, text_;
  std::string_view rest_, line_;
  size_t number_ = 0, rows_ = 0, cols_ = 0;
  bool sparse_ = true, has_values_ = true;
  double mirror_ = 0;  ///< an entry's twin across the diagonal, over the entry; 0 for none
};

}  // namespace

std::variant<SparseMatrix, Matrix> read_matrix_market(const std::filesystem::path& file,
                                                      const SourceLocation& named_at) {
  return MatrixMarketReader(file, named_at).read();
}

}  // namespace retrodict::impl
