#pragma once

#include <cstdint>
#include <string>

#include "data/format.h"
#include "data/names.h"

namespace retrodict::impl {

/// The cells of a delimited file, unquoted and trimmed. Rows with nothing in them are left out.
struct Sheet {
  struct Row {
    std::uint32_t line = 0;
    std::uint32_t first = 0;   ///< of its cells in `starts`
    std::uint32_t count = 0;   ///< of its cells
    std::uint32_t extent = 0;  ///< of its cells, less the empty ones at the end
    bool after_gap = false;    ///< an empty row comes before it
    bool hashed = false;       ///< it starts with '#', as comments do
  };
  std::string file;  ///< empty for a list that is in no file, whose lines are its elements
  char separator = ',';
  std::vector<Row> rows;
  std::string characters;
  std::vector<std::uint32_t> starts = {0};  ///< of each cell in `characters`, and of the next
  std::vector<std::uint32_t> indents;       ///< of each cell in its line, if spaces separate them

  /// Empty beyond the row's end.
  std::string_view cell(const Row& row, size_t column) const {
    if (column >= row.extent) return {};
    const std::uint32_t* start = &starts[row.first + column];
    return {characters.data() + start[0], start[1] - start[0]};
  }
  /// "file:line: message"
  std::string at(const Row& row, std::string_view message) const;
};

using Rows = std::vector<Sheet::Row>;

/// Splits a file's text, at the separator that `format` gives or else that best fits the text.
Sheet split_sheet(std::string_view text, std::string file, const Format& format,
                  const WantedNames& wanted);

}  // namespace retrodict::impl
