#pragma once

// PEtab's tables. Their form is fixed, so none of the guesses of src/data is wanted, and each cell
// keeps its place for the formula that it may hold.

#include "core/matrix.h"
#include "core/source_location.h"

namespace retrodict::impl::petab {

struct Cell {
  std::string text;  ///< without its quotes or the spaces around it
  SourceLocation place;

  /// Empty, or as pandas and R write a gap.
  bool is_blank() const;
  /// NaN if it is blank. These throw InputError.
  double number() const;
  const std::string& identifier() const;
  /// Its position among `choices`; 0 if it is blank.
  size_t choice(const std::vector<std::string>& choices) const;
  /// The parts between its semicolons; none if it is blank.
  std::vector<Cell> parts() const;
};

struct Row {
  std::shared_ptr<const std::vector<Cell>> header;
  std::vector<Cell> cells;  ///< at least one, and no more than the header has
  size_t line = 0;

  /// Blank where the table has no such column.
  Cell operator[](std::string_view column) const;
  /// Refuses a missing column, or a blank cell.
  Cell required(std::string_view column) const;
  bool has(std::string_view column) const;
};

using Rows = std::vector<Row>;

/// The rows of the file's text that are not empty.
Rows read_tsv(const SourceLocation& file);

}  // namespace retrodict::impl::petab
