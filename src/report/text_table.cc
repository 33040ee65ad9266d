#include "report/text_table.h"

#include <algorithm>

#include "report/text.h"

namespace retrodict::impl {

bool TextTable::holds_text(size_t column) const {
  return std::ranges::count(text_columns, column) > 0;
}

bool TextTable::marks(size_t row) const { return std::ranges::count(marked_rows, row) > 0; }

std::string terminal_table(const TextTable& table, bool colour) {
  constexpr size_t kWidestCell = 60;
  std::vector<std::vector<std::string>> lines{table.header};
  append(lines, table.rows);
  Indices widths(table.header.size());
  for (auto& cells : lines) {
    for (size_t c = 0; c < cells.size(); ++c) {
      cells[c] = shortened(printable_line(cells[c]), kWidestCell);
      widths[c] = std::max(widths[c], text_columns(cells[c]));
    }
  }
  std::string text;
  for (size_t r = 0; r < lines.size(); ++r) {
    const bool marked = r > 0 && table.marks(r - 1);
    std::string line = marked ? "* " : "  ";
    for (size_t c = 0; c < lines[r].size(); ++c) {
      const std::string& cell = lines[r][c];
      const std::string padding(widths[c] - text_columns(cell), ' ');
      line += table.holds_text(c) ? cell + padding : padding + cell;
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += inked(line, marked ? Ink::bold : Ink::faint, colour && (marked || r == 0)) + '\n';
  }
  return text;
}

}  // namespace retrodict::impl
