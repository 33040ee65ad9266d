#include "commands/toml_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace retrodict::impl {

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (unsigned char byte : text) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    quoted += byte < 0x20 || byte == 0x7F ? fmt::format("\\u{:04x}", byte) : std::string(1, byte);
  }
  return quoted + '"';
}

std::string toml_key(const std::string& name) {
  const auto bare = [](unsigned char byte) {
    return byte == '_' || (byte < 0x80 && std::isalnum(byte));
  };
  return std::ranges::all_of(name, bare) ? name : toml_string(name);
}

}  // namespace retrodict::impl
