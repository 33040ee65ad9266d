#include "forward/simulator/pest/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "data/cell.h"
#include "forward/simulator/text.h"

namespace retrodict::impl::pest {

SourceLocation read_file(const std::filesystem::path& file, const std::string& name,
                         const SourceLocation& named_at) {
  const std::optional<std::string> bytes = file_contents(file);
  if (!bytes) named_at.fail(fmt::format("cannot read {}", quote_cell(name)));
  if (is_binary(*bytes)) {
    named_at.fail(fmt::format("{} is binary or UTF-16; save it as plain text", quote_cell(name)));
  }
  return SourceLocation::in_text(name, std::string(without_byte_order_mark(*bytes)));
}

SourceLocation place_of(std::string_view part, const SourceLocation& file) {
  return {file.source, static_cast<size_t>(part.data() - file.source->text.data())};
}

bool has_header(std::string_view text, std::string_view kind) {
  text = without_byte_order_mark(text);
  const std::string line = fold_case(without_margins(text.substr(0, text.find_first_of("\r\n"))));
  // "jtf" and "jif" are the same formats, as JUPITER's programs head them.
  return line.size() >= 5 && (line[0] == 'p' || line[0] == 'j') && line.substr(1, 2) == kind &&
         without_margins(line.substr(3, 1)).empty() && without_margins(line.substr(3)).size() == 1;
}

Header read_header(const SourceLocation& file, std::string_view kind, std::string_view forbidden) {
  const std::string_view text = file.source->text;
  if (!has_header(text, kind)) {
    file.fail(fmt::format("the first line must be 'p{0}' and one character, as in 'p{0} ~'", kind));
  }
  const size_t end = std::min(text.find_first_of("\r\n"), text.size());
  const std::string_view line = without_margins(text.substr(0, end));
  const char delimiter = line.back();
  if (std::isalnum(static_cast<unsigned char>(delimiter)) ||
      forbidden.find(delimiter) != forbidden.npos) {
    place_of(line.substr(line.size() - 1), file).fail("this character cannot be the delimiter");
  }
  const size_t line_end = text.substr(end).starts_with("\r\n") ? 2 : 1;
  return {delimiter, text.substr(std::min(end + line_end, text.size()))};
}

std::optional<double> number_of(std::string_view word) {
  std::string spelled(word);
  std::ranges::replace_if(spelled, [](char letter) { return letter == 'd' || letter == 'D'; }, 'e');
  std::string_view rest = spelled;
  const std::optional<double> number = take_number(rest);
  return rest.empty() ? number : std::nullopt;
}

}  // namespace retrodict::impl::pest
