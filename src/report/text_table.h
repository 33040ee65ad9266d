#pragma once

#include <string>
#include <vector>

namespace retrodict::impl {

/// A table for people, on a terminal or in a page. Its cells are plain text, escaped when shown.
struct TextTable {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;  ///< a row may be shorter than the header
  std::vector<std::size_t> text_columns{0};    ///< these are set flush left, the others right
  std::vector<std::size_t> marked_rows;

  bool holds_text(std::size_t column) const;
  bool marks(std::size_t row) const;
};

/// Indented, with a star before each marked row.
std::string terminal_table(const TextTable& table, bool colour);

}  // namespace retrodict::impl
