#pragma once

#include "data/sheet.h"

namespace retrodict::impl {

/// Where the table lies in a sheet, among titles, comments, units, totals and footnotes.
struct TableLayout {
  std::vector<std::string> headers;  ///< one for each column; empty where it has none
  Rows rows;
  std::vector<std::string> notes;  ///< on rows that were left out and might be data
};

/// Takes the sheet's rows. Throws InputError where it holds no table, or a row is in doubt.
TableLayout find_layout(Sheet& sheet, const Format& format);

}  // namespace retrodict::impl
