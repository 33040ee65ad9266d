#pragma once

#include "forward/simulator/pest/syntax.h"

namespace retrodict::impl::pest {

/// A PEST template: text with parameter spaces, such as "~ hk1   ~". The views are into `file`.
struct TemplateFile {
  struct Space {
    std::string_view before;  ///< the plain text since the last space
    std::string_view field;   ///< with both delimiters
    std::string name;         ///< in lower case
  };
  explicit TemplateFile(SourceLocation text);

  SourceLocation file;
  std::vector<Space> spaces;
  std::string_view rest;
};

/// The nearest decimal to `value` that has a point and at most `width` characters. Nothing where
/// not one digit fits.
std::optional<std::string> number_in_width(double value, size_t width);

}  // namespace retrodict::impl::pest
