#pragma once

#include <string>
#include <string_view>

namespace retrodict::impl {

/// In double quotes, with TOML's escapes.
std::string toml_string(std::string_view text);
/// In quotes only where it must be.
std::string toml_key(const std::string& name);

}  // namespace retrodict::impl
