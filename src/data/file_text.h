#pragma once

#include <filesystem>
#include <string>

#include "core/source_location.h"

namespace retrodict::impl {

/// A data file's text in UTF-8, with no byte-order mark. `named_at` is where the user named it.
std::string read_data_text(const std::filesystem::path& file, const std::string& encoding,
                           const SourceLocation& named_at);

}  // namespace retrodict::impl
