#pragma once

// Which rows make up the table under a header: it ends where its shape does.

#include "data/names.h"
#include "data/sheet.h"

namespace retrodict::impl {

/// A sheet's rows, with what is known of the table that is sought among them.
struct TableSearch {
  const Sheet& sheet;
  const Format& format;
  const WantedNames& wanted;
  Rows rows, comments;
};

/// A header and its table. Positions count `TableSearch::rows`.
struct Block {
  std::optional<Sheet::Row> header;
  WantedNames::Match match;
  size_t below = 0;            ///< the row after the header; rows of units lie from here to `first`
  size_t first = 0, end = 0;   ///< the data
  size_t first_values = 0;     ///< the first row with a value in it
  size_t left = 0, right = 0;  ///< its columns; an empty one sets off any table beside it
  Indices value_columns;       ///< those that hold numbers or dates
  std::optional<size_t>
      stray;  ///< the first row of data that an empty line and its shape set apart

  size_t size() const { return end - first; }
};

/// A row's cells as headers, without the '#' of a comment.
std::vector<std::string_view> header_cells(const Sheet& sheet, const Sheet::Row& row);

/// The table under `header`, or with none the table that starts at `below`.
Block measure_block(const TableSearch& search, const std::optional<Sheet::Row>& header,
                    size_t below);

/// Whether a row repeats the block's header, or one of the rows of units under it.
bool repeats_heading(const TableSearch& search, const Block& block, const Sheet::Row& row);

}  // namespace retrodict::impl
