#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config_node.h"

namespace retrodict::impl {

/// What the user has said about how a data file is written. The rest is told from the file.
struct Format {
  std::string encoding = "UTF-8";
  std::optional<char> separator, decimal;
  std::string date_format;
  std::vector<std::string> missing;             ///< further spellings of a missing value
  std::vector<std::pair<size_t, size_t>> skip;  ///< ranges of lines, both ends included
  std::optional<bool> header;                   ///< whether the first row names the columns
  std::optional<bool> totals;                   ///< whether rows that look like totals are so
  std::optional<bool> midnight;  ///< whether clock times that go backwards pass midnight

  /// Those of `missing` that are numbers.
  Vector missing_codes() const;
};

Format read_format(const ConfigNode& options);

/// The option of that key, or null where the key is absent or holds inline data.
const ConfigNode* find_option(const ConfigNode& options, std::string_view key);

}  // namespace retrodict::impl
