#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "retrodict/error.h"

namespace retrodict::impl {

struct Source {
  std::string name;
  std::string text;
};

/// A spot in the user's input, for error messages.
struct SourceLocation {
  std::shared_ptr<const Source> source;  ///< may be null
  std::size_t offset = 0;                ///< in bytes

  /// The start of a text that has no file of its own, such as a formula given in code.
  static SourceLocation in_text(std::string name, std::string text);
  SourceLocation after(std::size_t bytes) const { return {source, offset + bytes}; }

  /// Throws InputError: "file:line:column: message", then the line with a caret under the spot.
  [[noreturn]] void fail(std::string_view message) const;
};

/// "; did you mean 'x'?" for the known name nearest to `name`, or nothing if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

}  // namespace retrodict::impl
