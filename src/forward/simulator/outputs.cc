#include "forward/simulator/outputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "data/cell.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

struct OutputCell {
  std::string_view text;
  std::optional<double> number;
};
using OutputRow = std::vector<OutputCell>;

/// Adds a word as one cell, or as several where full Fortran fields touch: "1.0E+00-2.0E+00".
void add_word(OutputRow& row, std::string_view word) {
  if (word == "NA") return row.push_back({word, kNaN});
  OutputRow numbers;
  std::string_view rest = word;
  while (numbers.empty() || (rest.starts_with('-') && word.find('.') != word.npos)) {
    const std::optional<double> number = take_number(rest);
    if (!number) break;
    numbers.push_back({word, number});
  }
  append(row, rest.empty() && !numbers.empty() ? numbers : OutputRow{{word, std::nullopt}});
}

/// The position of the first of `separators` outside quotes, or the text's length.
size_t find_unquoted(std::string_view text, std::string_view separators) {
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (!quoted && separators.find(text[i]) != separators.npos) return i;
  }
  return text.size();
}

/// Cells are set apart by semicolons, else by commas, else by blanks. A comma counts only where
/// it cannot be a decimal comma between blank-separated numbers, as in "0,5 1,5".
OutputRow split_output_row(std::string_view line) {
  const std::string_view separators = find_unquoted(line, ";") < line.size()   ? ";"
                                      : find_unquoted(line, ",") < line.size() ? ","
                                                                               : " \t";
  OutputRow row;
  for (line = without_margins(line); !line.empty();) {
    const size_t end = find_unquoted(line, separators);
    std::string_view cell = without_margins(line.substr(0, end));
    line = without_margins(line.substr(std::min(end + 1, line.size())));
    if (cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"')) {
      cell = without_margins(cell.substr(1, cell.size() - 2));
    }
    std::string_view rest = cell;
    if (separators == "," && take_number(rest) && rest.find_first_of(" \t") == 0) {
      rest = without_margins(rest);
      if (take_number(rest) && rest.empty()) {
        throw UnreadableOutput("has decimal commas, or mixes commas with blanks");
      }
    }
    add_word(row, cell);
  }
  return row;
}

/// Which of a row's cells is wanted, from 1 (0: all), and how many headings the table has.
struct OutputColumn {
  size_t position = 0, headings = 0;
};

/// A heading may be named with or without its unit in brackets.
OutputColumn find_among(const std::vector<std::string>& headings, std::string_view name) {
  auto found = std::ranges::find(headings, name);
  const std::string folded = fold_case(name);
  if (found == headings.end()) found = std::ranges::find(headings, folded, fold_case);
  if (found == headings.end()) {
    const auto is_bare_name = [&](std::string_view heading) {
      return fold_case(without_margins(heading.substr(0, heading.find_first_of("([")))) == folded;
    };
    if (std::ranges::count_if(headings, is_bare_name) == 1)
      found = std::ranges::find_if(headings, is_bare_name);
  }
  const size_t index = found - headings.begin();
  return index == headings.size() ? OutputColumn{} : OutputColumn{index + 1, headings.size()};
}

/// The line of headings may be written as a comment. A word in brackets is a heading of its own,
/// or else a unit of the one before, so there may be two readings.
std::vector<OutputColumn> find_heading(std::string_view line, std::string_view name) {
  line.remove_prefix(std::min(line.find_first_not_of("#!% \t"), line.size()));
  if (fold_case(line).find(fold_case(name)) == std::string::npos) return {};
  std::vector<std::string> words, with_units;
  for (const OutputCell& cell : split_output_row(line)) {
    const std::string& word = words.emplace_back(cell.text);
    if (!with_units.empty() && word.find_first_of("([") == 0) {
      with_units.back() += " " + word;
    } else {
      with_units.push_back(word);
    }
  }
  std::vector<OutputColumn> readings{find_among(words, name), find_among(with_units, name)};
  std::erase_if(readings, [](const OutputColumn& column) { return column.position == 0; });
  return readings;
}

/// What a line adds to the output: nothing if it is a title, a rule or a comment.
Vector numbers_in_line(std::string_view line, const std::vector<OutputColumn>& readings) {
  line = without_margins(line);
  if (line.find_first_of("#!%") == 0 || line.find_first_not_of('*') == line.npos) return {};
  const OutputRow row = split_output_row(line);
  const auto fitting = std::ranges::find(readings, row.size(), &OutputColumn::headings);
  const OutputColumn column = fitting != readings.end() ? *fitting : readings[0];
  if (column.position > 0) {
    if (column.position > row.size() || !row[column.position - 1].number) return {};
    if (column.headings > 0 && column.headings != row.size()) {
      throw UnreadableOutput(fmt::format("has {} headings over {} cells; give the column's number",
                                         column.headings, row.size()));
    }
    return {*row[column.position - 1].number};
  }
  Vector numbers;
  for (const OutputCell& cell : row) {
    if (!cell.number) return {};
    numbers.push_back(*cell.number);
  }
  return numbers;
}

Vector read_output_table(std::string_view text, const OutputSource& source) {
  text = without_byte_order_mark(text);
  if (!source.after.empty()) {
    const size_t marker = text.rfind(source.after);
    if (marker == text.npos) throw UnreadableOutput(fmt::format("lacks '{}'", source.after));
    text.remove_prefix(marker + source.after.size());
    // A numbered column starts below the marker, whose own line may hold a time or a count.
    if (source.column > 0) text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
  std::vector<OutputColumn> readings;
  if (source.column > 0 || source.column_name.empty()) readings.push_back({source.column});
  Vector values;
  for (std::string_view line : lines_of(text)) {
    if (readings.empty()) {
      readings = find_heading(line, source.column_name);
      continue;
    }
    const Vector numbers = numbers_in_line(line, readings);
    if (numbers.empty() && !values.empty() && !source.after.empty()) break;
    append(values, numbers);
  }
  if (readings.empty()) {
    throw UnreadableOutput(fmt::format("has no column '{}'", source.column_name));
  }
  return values;
}

OutputSource read_output_source(const ConfigNode& entry, const Port& port) {
  if (entry.kind == ConfigNode::Kind::text) return {.port = port, .file = entry.text()};
  entry.allow_only({"file", "column", "after"});
  OutputSource source{.port = port, .file = entry.at("file").text()};
  if (const ConfigNode* after = entry.find("after")) source.after = after->text();
  if (const ConfigNode* column = entry.find("column");
      column && column->kind == ConfigNode::Kind::text) {
    source.column_name = column->text();
  } else {
    source.column = entry.count_or("column", 0, 1, 1'000'000);
  }
  return source;
}

class TableReader final : public OutputReader {
 public:
  explicit TableReader(const SimulatorSetup& setup) {
    const ConfigNode& read = setup.table.at("read");
    std::vector<std::string> names(setup.outputs.size());
    std::ranges::transform(setup.outputs, names.begin(), &Port::name);
    read.allow_only(names);
    for (const Port& port : setup.outputs) {
      sources_.push_back(read_output_source(read.at(port.name), port));
      files_.push_back({sources_.back().file, read.at(port.name).place});
    }
  }

  std::vector<OutputFile> files() const override { return files_; }

  Vector read(const Contents& contents) const override {
    Vector values;
    for (const OutputSource& source : sources_) append(values, source.read(contents(source.file)));
    return values;
  }

 private:
  std::vector<OutputSource> sources_;
  std::vector<OutputFile> files_;
};

}  // namespace

std::string json_members(const std::vector<Port>& inputs, std::span<const double> values) {
  std::string members;
  for (const Port& port : inputs) {
    members += members.empty() ? "" : ", ";
    members += json_string(port.name) + ": ";
    members += port.scalar ? real_text(values[0]) : real_list_text(values.first(port.size));
    values = values.subspan(port.size);
  }
  return members;
}

Vector read_json_answer(std::string_view text, const std::vector<Port>& outputs) {
  const std::optional<ConfigNode> answer = parse_json(text);
  if (!answer || answer->kind != ConfigNode::Kind::table) {
    throw UnreadableOutput(
        without_margins(text).empty()
            ? "the command printed no answer"
            : fmt::format("the command printed '{}' in place of a JSON object", ending_of(text)));
  }
  Vector values;
  for (const Port& port : outputs) {
    const ConfigNode* output = answer->find(port.name);
    if (!output) {
      const ConfigNode* error = answer->find("error");
      throw UnreadableOutput(error && error->kind == ConfigNode::Kind::text
                                 ? "the command reported an error: " + ending_of(error->text())
                                 : fmt::format("the command's answer lacks '{}'", port.name));
    }
    const size_t before = values.size();
    if (!append_flattened(*output, values)) {
      throw UnreadableOutput(fmt::format("the output '{}' is not made of numbers", port.name));
    }
    if (values.size() - before != port.size) {
      throw UnreadableOutput(fmt::format("the output '{}' has length {}, but `outputs` says {}",
                                         port.name, values.size() - before, port.size));
    }
  }
  return values;
}

std::string_view find_json_answer(std::string_view output) {
  const std::vector<std::string_view> lines = lines_of(output);
  const size_t end = output.rfind('}');
  for (auto line = lines.rbegin(); line != lines.rend() && end != output.npos; ++line) {
    const size_t start = line->data() - output.data();
    if (start <= end && without_margins(*line).starts_with('{')) {
      return output.substr(start, end + 1 - start);
    }
  }
  return output;
}

Vector OutputSource::read(std::string_view text) const {
  try {
    Vector values = read_output_table(text, *this);
    if (values.size() == port.size) return values;
    throw UnreadableOutput(
        fmt::format("gives {} values, but `outputs` says {}", values.size(), port.size));
  } catch (const UnreadableOutput& fault) {
    throw UnreadableOutput(fmt::format("for the output '{}', {} {}", port.name,
                                       file == "-" ? "standard output" : file, fault.what()));
  }
}

std::unique_ptr<OutputReader> make_table_reader(const SimulatorSetup& setup) {
  return std::make_unique<TableReader>(setup);
}

}  // namespace retrodict::impl
