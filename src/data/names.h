#pragma once

#include <map>

#include "data/table.h"

namespace retrodict::impl {

/// A header as formulas spell it: "Body mass (kg)" is Body_mass.
std::string name_of_header(std::string_view header);

/// Gives each column a name that formulas can spell, from its header or from `renames`, the table
/// `columns`. Columns that cannot be told apart get a fault.
void name_columns(Table& table, size_t header_line, const ConfigNode& renames);

/// Tells which headers would give a column one of some names, once `renames` are applied.
class WantedNames {
 public:
  WantedNames(const Usage::Names& names, const ConfigNode& renames);

  struct Match {
    size_t names = 0;  ///< how many of them a row of headers holds
    size_t exact = 0;  ///< of those, in the same letter case
    Indices columns;   ///< that hold them
  };
  Match match(const std::vector<std::string_view>& headers) const;
  /// By its header, or by its position.
  bool wants(std::string_view header, size_t column) const;
  size_t size() const { return by_folded_.size(); }

 private:
  std::map<std::string, std::set<std::string>, std::less<>> by_folded_;
};

}  // namespace retrodict::impl
