#pragma once

#include <set>
#include <string>

namespace retrodict::impl {

/// What a problem asks of one table. It tells the header from other lines, and the columns that
/// matter from the rest. Names that no column has do no harm.
struct Usage {
  using Names = std::set<std::string, std::less<>>;
  Names names;
  Names labels;  ///< of those, the ones that name groups
};

}  // namespace retrodict::impl
