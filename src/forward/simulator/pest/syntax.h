#pragma once

// What PEST's files have in common. The formats are those of chapters 2 and 4 of the PEST++ users'
// manual.

#include <filesystem>
#include <optional>

#include "core/source_location.h"

namespace retrodict::impl::pest {

/// A file's bytes, less any byte-order mark, as the place of the first. `name` is for messages.
SourceLocation read_file(const std::filesystem::path& file, const std::string& name,
                         const SourceLocation& named_at);

/// The place of `part`, which is a view into the text of `file`.
SourceLocation place_of(std::string_view part, const SourceLocation& file);

/// The first line of a template or an instruction file, such as "ptf ~".
struct Header {
  char delimiter = 0;
  std::string_view body;  ///< the lines below it
};
/// Whether the text starts as a template (`kind` is "tf") or an instruction file ("if") does.
bool has_header(std::string_view text, std::string_view kind);
/// `forbidden` holds what cannot be the delimiter, besides letters and digits.
Header read_header(const SourceLocation& file, std::string_view kind, std::string_view forbidden);

/// The number that the whole of `word` spells, in C's or Fortran's way.
std::optional<double> number_of(std::string_view word);

}  // namespace retrodict::impl::pest
