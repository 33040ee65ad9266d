#include "forward/simulator/pest/control_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/cell.h"
#include "forward/simulator/text.h"

namespace retrodict::impl::pest {
namespace {

/// `part` is a view into the line's text.
Field part_of(const Field& line, std::string_view part) {
  return {std::string(part), line.place.after(part.data() - line.text.data())};
}

/// The first of `wanted` from `start` on that is not in quotes, or else the end. A quote opens only
/// at the start of a word or where it is doubled, so that a name may hold an apostrophe.
size_t find_unquoted(std::string_view text, std::string_view wanted, size_t start) {
  for (size_t at = start; at < text.size(); ++at) {
    if (wanted.find(text[at]) != wanted.npos) return at;
    const bool may_open = at == start || text[at - 1] == ' ' || text[at - 1] == text[at];
    if (may_open && (text[at] == '"' || text[at] == '\'')) {
      if (const size_t close = text.find(text[at], at + 1); close != text.npos) at = close;
    }
  }
  return text.size();
}

/// The cells between each two separators, empty ones too, without their quotes.
std::vector<Field> cells_of(const Field& line, std::string_view separators) {
  const std::string_view text = line.text;
  std::vector<Field> cells;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = find_unquoted(text, separators, start);
    std::string_view cell = without_margins(text.substr(start, end - start));
    if (cell.size() > 1 && (cell[0] == '"' || cell[0] == '\'') && cell.back() == cell[0]) {
      cell = cell.substr(1, cell.size() - 2);
    }
    cells.push_back(part_of(line, cell.empty() ? text.substr(start, 0) : cell));
    start = end + 1;
  }
  return cells;
}

/// The lines that hold more than a comment, which starts at a # that starts a word.
std::vector<Field> lines_without_comments(const SourceLocation& file) {
  std::vector<Field> lines;
  for (std::string_view line : lines_of(file.source->text)) {
    size_t end = find_unquoted(line, "#", 0);
    while (end > 0 && end < line.size() && !without_margins(line.substr(end - 1, 1)).empty()) {
      end = find_unquoted(line, "#", end + 1);
    }
    line = line.substr(0, end);
    if (!without_margins(line).empty()) lines.push_back({std::string(line), place_of(line, file)});
  }
  return lines;
}

/// The variable that a heading of an external table stands for.
std::string variable_of(const Field& heading, std::string_view title) {
  static const std::map<std::string, std::pair<const char*, const char*>> kAliases = {
      {"name", {"parnme", "obsnme"}},
      {"value", {"parval1", "obsval"}},
      {"group", {"pargp", "obgnme"}},
      {"transform", {"partrans", "transform"}},
      {"lower_bound", {"parlbnd", "lower_bound"}},
      {"upper_bound", {"parubnd", "upper_bound"}}};
  std::string name = fold_case(heading.text);
  const auto alias = kAliases.find(name);
  if (alias == kAliases.end()) return name;
  return title == "parameter data" ? alias->second.first : alias->second.second;
}

}  // namespace

double Field::number() const {
  const std::optional<double> value = number_of(text);
  if (!value || !std::isfinite(*value)) {
    place.fail(fmt::format("{} is not a number", quote_cell(text)));
  }
  return *value;
}

std::string Field::path() const {
  std::string name = text;
  std::ranges::replace(name, '\\', '/');
  return std::filesystem::path(name).lexically_normal();
}

const Field* Record::find(std::string_view variable) const {
  const auto found = fields.find(variable);
  return found == fields.end() ? nullptr : &found->second;
}

const Field& Record::at(std::string_view variable) const {
  if (!find(variable)) place.fail(fmt::format("this row has no value for '{}'", variable));
  return *find(variable);
}

std::vector<Field> words_of(const Field& line, std::string_view separators) {
  std::vector<Field> words = cells_of(line, separators);
  std::erase_if(words, [](const Field& word) { return word.text.empty(); });
  return words;
}

ControlSections::ControlSections(const SourceLocation& file, OpenFile open)
    : open_(std::move(open)) {
  const std::vector<Field> all = lines_without_comments(file);
  if (all.empty() || !fold_case(without_margins(all[0].text)).starts_with("pcf")) {
    (all.empty() ? file : all[0].place).fail("a PEST control file starts with the line 'pcf'");
  }
  Section* section = nullptr;
  std::string form;
  for (const Field& whole : std::span(all).subspan(1)) {
    const Field line = part_of(whole, without_margins(whole.text));
    if (line.text.starts_with("++")) {
      read_options(line);
    } else if (line.text.starts_with('*')) {
      std::vector<std::string> words;
      for (const Field& word : words_of(line, "* \t")) words.push_back(fold_case(word.text));
      form = words.empty() ? "" : words.back();
      if (form == "external" || form == "keyword") words.pop_back();
      section = &sections_[fmt::format("{}", fmt::join(words, " "))];
    } else if (!section) {
      line.place.fail("a section's title, such as '* control data', must come first");
    } else if (form == "keyword") {
      const std::string_view text = line.text, name = text.substr(0, text.find_first_of(" \t"));
      options_[fold_case(name)] = part_of(line, text.substr(name.size()));
    } else {
      (form == "external" ? section->externals : section->lines).push_back(line);
    }
  }
  divide_model_files(file);
}

void ControlSections::read_options(const Field& line) {
  for (std::string_view rest = std::string_view(line.text).substr(2); !rest.empty();) {
    const size_t open = rest.find('('), close = rest.find(')', open);
    if (close == rest.npos) part_of(line, rest).place.fail("write an option as ++name(value)");
    const std::string_view name = rest.substr(0, open);
    options_[fold_case(without_margins(name.substr(name.rfind('+') + 1)))] =
        part_of(line, rest.substr(open + 1, close - open - 1));
    rest = without_margins(rest.substr(close + 1));
  }
}

/// The older form lists the templates, of which there are NTPLFLE, and then the instruction files.
void ControlSections::divide_model_files(const SourceLocation& file) {
  const auto both = sections_.extract("model input/output");
  if (both.empty()) return;
  const std::vector<Field>& control = lines("control data");
  const std::vector<Field> counts =
      control.size() > 2 ? words_of(control[2]) : std::vector<Field>();
  if (counts.empty())
    file.fail("'* control data' lacks its third line, which counts the templates");
  const double templates = counts[0].number();
  const std::vector<Field>& pairs = both.mapped().lines;
  for (size_t k = 0; k < pairs.size(); ++k) {
    sections_[k < templates ? "model input" : "model output"].lines.push_back(pairs[k]);
  }
}

std::vector<std::string> ControlSections::titles() const {
  std::vector<std::string> titles;
  for (const auto& [title, section] : sections_) titles.push_back(title);
  return titles;
}

const std::vector<Field>& ControlSections::lines(const std::string& title) const {
  static const std::vector<Field> kNone;
  const auto found = sections_.find(title);
  return found == sections_.end() ? kNone : found->second.lines;
}

std::vector<Record> ControlSections::records(const std::string& title,
                                             const std::vector<std::string>& variables) const {
  std::vector<Record> records;
  if (!sections_.contains(title)) return records;
  for (const Field& line : variables.empty() ? std::span<const Field>() : lines(title)) {
    Record& record = records.emplace_back(Record{.place = line.place});
    const std::vector<Field> words = words_of(line);
    for (size_t k = 0; k < std::min(words.size(), variables.size()); ++k) {
      record.fields[variables[k]] = words[k];
    }
  }
  for (const Field& line : sections_.at(title).externals) {
    std::ranges::move(read_external(line, title), std::back_inserter(records));
  }
  return records;
}

/// The line is a file's name, then any of "sep w" and "missing_values nan".
std::vector<Record> ControlSections::read_external(const Field& line,
                                                   std::string_view title) const {
  const std::vector<Field> words = words_of(line, " \t=");
  if (words.size() % 2 == 0) line.place.fail("give a file's name, then pairs such as 'sep w'");
  std::string separator = ",", missing;
  for (size_t k = 1; k < words.size(); k += 2) {
    const std::string key = fold_case(words[k].text);
    if (key != "sep" && key != "missing_values") {
      words[k].place.fail("a table's options are 'sep' and 'missing_values'");
    }
    (key == "sep" ? separator : missing) = fold_case(words[k + 1].text);
  }
  std::vector<std::string> variables;
  std::vector<Record> records;
  const SourceLocation table = open_(words[0]);
  for (const std::string_view text : lines_of(table.source->text)) {
    if (without_margins(text).starts_with('#')) continue;
    const Field row{std::string(text), place_of(text, table)};
    const auto cells = separator == "w" ? words_of(row) : cells_of(row, separator);
    if (std::ranges::all_of(cells, &std::string::empty, &Field::text)) continue;
    if (variables.empty()) {
      for (const Field& heading : cells) variables.push_back(variable_of(heading, title));
      if (cells.size() > 1) continue;
      row.place.fail(fmt::format(
          "the first line must name the columns, with {} between; 'sep' after the file's name in "
          "the control file sets another separator",
          quote_cell(separator)));
    }
    if (cells.size() != variables.size()) {
      row.place.fail(fmt::format("this row has {} cells, but the header has {}", cells.size(),
                                 variables.size()));
    }
    Record& record = records.emplace_back(Record{.place = row.place});
    for (size_t k = 0; k < cells.size(); ++k) {
      if (cells[k].text.empty() || fold_case(cells[k].text) == missing) continue;
      record.fields.emplace(variables[k], cells[k]);
    }
  }
  return records;
}

}  // namespace retrodict::impl::pest
