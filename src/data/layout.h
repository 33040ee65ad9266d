#pragma once

#include "data/names.h"
#include "data/sheet.h"

namespace retrodict::impl {

/// Where the table lies in a sheet, among details, comments, units, totals and other tables.
struct TableLayout {
  std::vector<std::string> headers;  ///< one for each column; empty where it has none
  std::vector<bool> used;            ///< by the problem; all, if it names no column
  size_t header_line = 0;            ///< 0 where there is no header
  Rows rows;
  std::vector<std::string> notes;   ///< on rows that were left out and might be data
  std::vector<std::string> doubts;  ///< on rows that were kept and might be misread
};

/// Takes the sheet's rows. Throws InputError where it holds no table, or a row is in doubt.
TableLayout find_layout(Sheet& sheet, const Format& format, const WantedNames& wanted);

}  // namespace retrodict::impl
