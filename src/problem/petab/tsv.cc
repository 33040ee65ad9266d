#include "problem/petab/tsv.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "core/limits.h"
#include "data/cell.h"
#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

Cell trimmed(std::string_view text, const SourceLocation& place) {
  const std::string_view inner = trim(text);
  return {std::string(inner), inner.empty() ? place : place.after(inner.data() - text.data())};
}

class TsvReader {
 public:
  explicit TsvReader(SourceLocation file) : file_(std::move(file)), text_(file_.source->text) {}

  /// The next row that holds anything, without its last empty cells; none at the end of the file.
  Row next() {
    Row row;
    while (row.cells.empty() && at_ < text_.size()) {
      row.line = line_++;
      for (bool more = true; more; ++at_) {
        if (row.cells.size() == kMaxDataColumns)
          file_.after(at_).fail(fmt::format("a row may have at most {} cells", kMaxDataColumns));
        row.cells.push_back(cell());
        more = text_.substr(at_).starts_with('\t');
        if (text_.substr(at_).starts_with("\r\n")) ++at_;
      }
      while (!row.cells.empty() && row.cells.back().text.empty()) row.cells.pop_back();
    }
    return row;
  }

 private:
  size_t end_of_cell() const { return std::min(text_.find_first_of("\t\r\n", at_), text_.size()); }

  Cell cell() {
    const size_t first = at_;
    if (!text_.substr(at_).starts_with('"')) {
      at_ = end_of_cell();
      return trimmed(text_.substr(first, at_ - first), file_.after(first));
    }
    std::string inside;
    while (text_.substr(at_).starts_with('"')) {
      const size_t close = text_.find('"', at_ + 1);
      if (close == std::string_view::npos) file_.after(first).fail("this quote is never closed");
      if (at_ > first) inside += '"';
      inside += text_.substr(at_ + 1, close - at_ - 1);
      at_ = close + 1;
    }
    if (inside.find('\t') != std::string::npos && inside.find_first_of("\r\n") != std::string::npos)
      file_.after(first).fail("this quote runs over several rows; close it within its cell");
    line_ += std::ranges::count(inside, '\n');
    inside += text_.substr(at_, end_of_cell() - at_);
    at_ = end_of_cell();
    return trimmed(inside, file_.after(first + 1));
  }

  SourceLocation file_;
  std::string_view text_;
  size_t at_ = 0, line_ = 1;
};

}  // namespace

bool Cell::is_blank() const {
  return text.empty() || text == "nan" || text == "NaN" || text == "NA";
}

double Cell::number() const {
  if (is_blank()) return kNaN;
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + (text[0] == '+' ? 1 : 0), last, value);
  if (error != std::errc() || end != last) {
    place.fail(fmt::format("{} is not a number{}", quote_cell(text),
                           is_number(text) ? " as PEtab writes one, such as 1250.5" : ""));
  }
  return value;
}

const std::string& Cell::identifier() const {
  if (!is_identifier(text)) {
    place.fail(
        fmt::format("{} is not an identifier: use letters, digits and _, with no digit first",
                    quote_cell(text)));
  }
  return text;
}

size_t Cell::choice(const std::vector<std::string>& choices) const {
  if (is_blank()) return 0;
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    place.fail(fmt::format("{} is not supported here; the choices are {}", quote_cell(text),
                           fmt::join(choices, ", ")));
  }
  return found - choices.begin();
}

std::vector<Cell> Cell::parts() const {
  std::vector<Cell> found;
  for (size_t first = 0; !is_blank() && first <= text.size();) {
    const size_t end = std::min(text.find(';', first), text.size());
    found.push_back(trimmed(std::string_view(text).substr(first, end - first), place.after(first)));
    first = end + 1;
  }
  return found;
}

bool Row::has(std::string_view column) const {
  return std::ranges::find(*header, column, &Cell::text) != header->end();
}

Cell Row::operator[](std::string_view column) const {
  const size_t index = std::ranges::find(*header, column, &Cell::text) - header->begin();
  return index < cells.size() ? cells[index] : Cell{"", cells.front().place};
}

Cell Row::required(std::string_view column) const {
  if (!has(column)) {
    const auto near = std::ranges::find(*header, fold_case(column),
                                        [](const Cell& name) { return fold_case(name.text); });
    const std::string hint = near != header->end() ? ", with those capitals"
                             : header->size() == 1 ? "; its columns must be separated by tabs"
                                                   : "";
    header->front().place.fail(fmt::format("the table needs a column '{}'{}", column, hint));
  }
  Cell cell = (*this)[column];
  if (cell.text.empty()) cell.place.fail(fmt::format("this row has no {}", column));
  return cell;
}

Rows read_tsv(const SourceLocation& file) {
  TsvReader reader(file);
  const auto header = std::make_shared<const std::vector<Cell>>(reader.next().cells);
  if (header->empty()) file.fail("the table is empty");
  std::set<std::string_view> names;
  for (const Cell& name : *header) {
    if (!name.text.empty() && !names.insert(name.text).second)
      name.place.fail(fmt::format("two columns are called {}", quote_cell(name.text)));
  }
  Rows rows;
  for (Row row = reader.next(); !row.cells.empty(); row = reader.next()) {
    if (row.cells.size() > header->size()) {
      row.cells.back().place.fail(fmt::format(
          "this row has more cells than the header, which is the first line and begins with {}",
          quote_cell(header->front().text)));
    }
    row.header = header;
    rows.push_back(std::move(row));
  }
  // With rows, it is their readers that miss a column. Each of PEtab's tables has one of ids.
  const auto is_name = [](const Cell& one) { return one.text.empty() || is_identifier(one.text); };
  const auto holds_ids = [](const Cell& one) { return one.text.ends_with("Id"); };
  if (rows.empty() &&
      !(std::ranges::all_of(*header, is_name) && std::ranges::any_of(*header, holds_ids))) {
    file.fail(
        "the table has one line, which is no header of PEtab's; check its encoding, its line "
        "ends, and that tabs separate its columns");
  }
  return rows;
}

}  // namespace retrodict::impl::petab
