// Parses an instruction file. output_cursor.cc carries its instructions out.

#include "forward/simulator/pest/instruction_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "data/cell.h"
#include "forward/simulator/text.h"

namespace retrodict::impl::pest {
namespace {

using Kind = Instruction::Kind;

/// A whole number above 0; else 0.
size_t positive_count(std::string_view text) {
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc() && end == text.data() + text.size() ? count : 0;
}

/// Takes a marker with its delimiters, or a word.
std::string_view take_item(std::string_view& line, char delimiter, const SourceLocation& file) {
  size_t end = line.find_first_of(std::string{' ', '\t', delimiter});
  if (end == 0) {
    end = line.find(delimiter, 1);
    if (end == line.npos) place_of(line, file).fail("this marker is not closed on its line");
    if (++end == 2) place_of(line, file).fail("this marker is empty");
  }
  const std::string_view item = line.substr(0, end);
  line = without_margins(line.substr(item.size()));
  return item;
}

/// [name]21:27 or (name)21:27
Instruction column_instruction(std::string_view item, const SourceLocation& place) {
  const bool is_fixed = item[0] == '[';
  const size_t close = item.rfind(is_fixed ? ']' : ')'), colon = item.rfind(':');
  Instruction read{.kind = is_fixed ? Kind::fixed : Kind::semi_fixed};
  if (close != item.npos && colon != item.npos && close < colon) {
    read.text = fold_case(item.substr(1, close - 1));
    read.first = positive_count(item.substr(close + 1, colon - close - 1));
    read.last = positive_count(item.substr(colon + 1));
  }
  if (read.text.empty() || read.first == 0 || read.last < read.first) {
    place.fail(fmt::format("write a name, then its first and last columns, with no blanks: {}21:27",
                           is_fixed ? "[head]" : "(head)"));
  }
  return read;
}

Instruction word_instruction(std::string_view item, const SourceLocation& place) {
  if (item[0] == '[' || item[0] == '(') return column_instruction(item, place);
  const std::string word = fold_case(item);
  if (word[0] == '!') {
    if (word.size() < 3 || word.find('!', 1) != word.size() - 1) {
      place.fail("write a name between two exclamation marks, with no blanks: !head!");
    }
    return {.kind = Kind::non_fixed, .text = word.substr(1, word.size() - 2)};
  }
  if (word == "w") return {.kind = Kind::whitespace};
  const size_t count = positive_count(item.substr(1));
  if (count == 0 || (word[0] != 'l' && word[0] != 't')) {
    place.fail(
        fmt::format("{} is not an instruction; those are a marker, l1, w, t20, !name!, "
                    "[name]1:9, (name)1:9 and a leading &",
                    quote_cell(item)));
  }
  return {.kind = word[0] == 'l' ? Kind::advance : Kind::tab, .first = count};
}

}  // namespace

InstructionFile::InstructionFile(SourceLocation text) : file(std::move(text)) {
  const auto [delimiter, body] = read_header(file, "if", "![]():&");
  size_t number = 1;
  for (std::string_view line : lines_of(body)) {
    ++number;
    line = without_margins(line);
    bool starts_line = !line.starts_with('&');
    if (!starts_line) {
      if (instructions.empty()) place_of(line, file).fail("there is no line for & to continue");
      line = without_margins(line.substr(1));
    }
    for (; !line.empty(); starts_line = false) {
      const std::string_view item = take_item(line, delimiter, file);
      const SourceLocation place = place_of(item, file);
      Instruction next = item[0] != delimiter
                             ? word_instruction(item, place)
                             : Instruction{.kind = starts_line ? Kind::primary : Kind::secondary,
                                           .text = std::string(item.substr(1, item.size() - 2))};
      if (starts_line && next.kind != Kind::primary && next.kind != Kind::advance) {
        place.fail("a line must start with a marker, a line advance such as l1, or &");
      }
      next.spelling = item;
      next.line = number;
      instructions.push_back(std::move(next));
    }
  }
}

}  // namespace retrodict::impl::pest
