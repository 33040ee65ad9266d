#include "problem/description.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "core/limits.h"
#include "problem/petab/import.h"

namespace retrodict::impl {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Turns toml++'s nodes into entries that know where they stand.
class TomlReader {
 public:
  explicit TomlReader(SourceLocation start) : start_(std::move(start)), text_(start_.source->text) {
    for (size_t at = 0; (at = text_.find('\n', at)) != std::string_view::npos;)
      lines_.push_back(++at);
  }

  ConfigNode read() {
    refuse_long_keys();
    try {
      return convert(toml::parse(text_), 0);
    } catch (const toml::parse_error& error) {
      const SourceLocation place = place_of(error.source().begin);
      place.fail(fmt::format("{}{}", error.description(), hint(error.description(), place.offset)));
    }
  }

 private:
  /// The offset of the last byte of the string or comment that opens at `at`.
  size_t end_of_text(size_t at) const {
    const char mark = text_[at];
    if (mark == '#') return std::min(text_.find('\n', at), text_.size()) - 1;
    const std::string three(3, mark);
    const bool multiline = text_.substr(at).starts_with(three);
    for (at += multiline ? 3 : 1; at < text_.size(); ++at) {
      if (mark == '"' && text_[at] == '\\') {
        ++at;
      } else if (multiline && text_.substr(at).starts_with(three)) {
        return std::min(text_.find_first_not_of(mark, at), text_.size()) - 1;
      } else if (!multiline && (text_[at] == mark || text_[at] == '\n')) {
        break;
      }
    }
    return at;
  }

  /// toml++ recurses once for each part of a dotted key, with no limit of its own. The keys of
  /// inline tables add to those that enclose them.
  void refuse_long_keys() const {
    Indices enclosing{0};
    size_t dots = 0;
    for (size_t at = 0; at < text_.size(); ++at) {
      const char byte = text_[at];
      if (byte == '"' || byte == '\'' || byte == '#') at = end_of_text(at);
      if (byte == '{' || byte == '[') enclosing.push_back(enclosing.back() + dots + 1);
      if ((byte == '}' || byte == ']') && enclosing.size() > 1) enclosing.pop_back();
      if (std::string_view("\n,{[]}").find(byte) != std::string_view::npos) dots = 0;
      if (byte == '.') ++dots;
      // The margin leaves the exact limit to `convert`.
      if (enclosing.back() + dots > 2 * kMaxNesting)
        start_.after(at).fail(fmt::format("this is nested more than {} deep", kMaxNesting));
    }
  }

  std::string_view hint(std::string_view message, size_t offset) const {
    if (message.find("utf-8") != std::string_view::npos) return "; save the file as UTF-8";
    if (message.find("escape") != std::string_view::npos) {
      return "; write a path with / or in single quotes";
    }
    const size_t first = text_.substr(0, offset).rfind('\n') + 1;
    const std::string_view line = text_.substr(first, text_.find('\n', offset) - first);
    const size_t equals = line.find('=');
    if (line.find("“") != std::string_view::npos) return "; quotes must be the plain ones, \"";
    if (text_.substr(offset).starts_with("\u00A0")) return "; retype this no-break space";
    if (equals == std::string_view::npos && text_.substr(offset).starts_with('~')) {
      return "; a distribution is written as in sigma = \"half_normal(1)\"";
    }
    if (start_.source->name.ends_with(".csv")) {
      return "; this looks like data, for which 'retrodict init' writes a problem file";
    }
    if (offset - first <= equals) {
      const bool beyond_ascii = offset < text_.size() && (text_[offset] & 0x80) != 0;
      return beyond_ascii ? "; a name that is not plain ASCII goes in quotes, as in \"θ\" = …" : "";
    }
    const bool quoted = line.find_first_of("\"'", equals) != std::string_view::npos;
    return quoted ? "" : "; a formula or any other text goes in quotes, as in mu = \"a * x\"";
  }

  /// Columns count characters. The search resumes, since one line may hold many values.
  SourceLocation place_of(toml::source_position position) {
    if (position.line != last_.line || position.column < last_.column) {
      last_ = {position.line, 1};
      offset_ = lines_[std::clamp<size_t>(position.line, 1, lines_.size()) - 1];
    }
    for (; last_.column < position.column && offset_ < text_.size(); ++last_.column) {
      while (++offset_ < text_.size() && (text_[offset_] & 0xC0) == 0x80) {
      }
    }
    return start_.after(offset_);
  }

  SourceLocation inside_quotes(const SourceLocation& place) const {
    const std::string_view rest = text_.substr(place.offset);
    if (!rest.starts_with("\"\"\"") && !rest.starts_with("'''")) return place.after(1);
    return place.after(rest.substr(3).starts_with("\r\n") ? 5
                       : rest.substr(3).starts_with('\n') ? 4
                                                          : 3);
  }

  static double number_of(const toml::node& node) {
    return node.is_integer() ? static_cast<double>(node.as_integer()->get())
                             : node.as_floating_point()->get();
  }

  ConfigNode convert(const toml::node& node, size_t depth) {
    const SourceLocation place = place_of(node.source().begin);
    if (depth > kMaxNesting)
      place.fail(fmt::format("this is nested more than {} deep", kMaxNesting));
    ConfigNode entry;
    if (const toml::table* table = node.as_table()) {
      for (const auto& [key, value] : *table) {
        ConfigNode& child = entry.children.emplace_back(convert(value, depth + 1));
        child.key = key.str();
        child.key_place = place_of(key.source().begin);
      }
      std::ranges::sort(entry.children, {},
                        [](const ConfigNode& child) { return child.key_place.offset; });
    } else if (const toml::array* array = node.as_array()) {
      const bool numbers =
          std::all_of(array->begin(), array->end(), std::mem_fn(&toml::node::is_number));
      entry.kind = numbers && !array->empty() ? ConfigNode::Kind::numbers : ConfigNode::Kind::list;
      for (const toml::node& item : *array) {
        if (numbers) entry.values.push_back(number_of(item));
        if (!numbers) entry.children.push_back(convert(item, depth + 1));
      }
    } else if (node.is_string()) {
      return {.kind = ConfigNode::Kind::text,
              .place = inside_quotes(place),
              .string = node.as_string()->get()};
    } else if (node.is_number()) {
      entry = ConfigNode::of(number_of(node));
    } else if (node.is_boolean()) {
      entry = ConfigNode::of_flag(node.as_boolean()->get());
    } else {
      place.fail("dates and times can stand only in a data file; here, write a number of days");
    }
    entry.place = place;
    return entry;
  }

  SourceLocation start_;
  std::string_view text_;
  Indices lines_{0};
  toml::source_position last_{};
  size_t offset_ = 0;
};

ConfigNode* child_of(ConfigNode& table, std::string_view key) {
  const auto found = std::ranges::find(table.children, key, &ConfigNode::key);
  return found == table.children.end() ? nullptr : &*found;
}

/// [run]'s `data` and `set`, which the command's own flags may then replace in turn.
void apply_run_replacements(Description& description) {
  const ConfigNode run = description.root.section("run");
  if (const ConfigNode* file = run.find("data"))
    set_data_file(description, description.folder / file->text());
  const ConfigNode* settings = run.find("set");
  if (settings == nullptr) return;
  for (const std::string& setting : settings->texts()) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos)
      settings->place.fail("'set' takes texts of the form NAME=VALUE");
    set_value(description, setting.substr(0, equals), setting.substr(equals + 1));
  }
}

}  // namespace

Description read_description(const std::filesystem::path& file) {
  const SourceLocation place = SourceLocation::in_text(file.string(), "");
  if (std::filesystem::is_directory(file)) place.fail("this is a folder, not a problem file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) place.fail(fmt::format("cannot open the problem file: {}", std::strerror(errno)));
  if (is_petab_file(file)) return petab_description(file);
  std::string text;
  for (char block[1 << 14]; text.size() <= kMaxProblemBytes && stream;) {
    stream.read(block, sizeof block);
    text.append(block, stream.gcount());
  }
  Description description = parse_description(std::move(text), file.string(), file.parent_path());
  apply_run_replacements(description);
  return description;
}

Description parse_description(std::string text, std::string name, std::filesystem::path folder) {
  if (text.size() > kMaxProblemBytes) {
    throw InputError(
        fmt::format("{}: a problem file may hold at most {} MB; put data in a CSV file", name,
                    kMaxProblemBytes >> 20));
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  Description description{
      .root = TomlReader(SourceLocation::in_text(std::move(name), std::move(text))).read(),
      .folder = std::move(folder)};
  description.root.key = "the problem";
  return description;
}

void set_value(Description& description, const std::string& name, const std::string& value) {
  ConfigNode given = parse_description("value = " + value, "--set " + name, {}).root.at("value");
  std::vector<std::string> known;
  const auto replace = [&](ConfigNode* table, const std::string& prefix, bool is_data) {
    if (table == nullptr) return false;
    for (ConfigNode& entry : table->children) {
      if (is_data && entry.kind > ConfigNode::Kind::number) continue;
      if (is_data && entry.kind == ConfigNode::Kind::table) continue;
      known.push_back(prefix + entry.key);
      if (known.back() != name) continue;
      given.key = entry.key;
      given.key_place = entry.key_place;
      entry = given;
      return true;
    }
    return false;
  };
  ConfigNode& root = description.root;
  if (replace(child_of(root, "constants"), "", false) || replace(child_of(root, "data"), "", true))
    return;
  if (ConfigNode* tables = child_of(root, "tables")) {
    for (ConfigNode& table : tables->children) {
      if (replace(&table, table.key + ".", true)) return;
    }
  }
  throw InputError(fmt::format("--set: the problem has no constant or inline datum called '{}'{}",
                               name, suggestion(name, known)));
}

void set_data_file(Description& description, const std::filesystem::path& file) {
  ConfigNode* data = child_of(description.root, "data");
  if (data == nullptr) data = &description.root.set("data", {});
  data->table();
  ConfigNode path = ConfigNode::of_text(std::filesystem::absolute(file).string());
  path.place = SourceLocation::in_text("--data", "");
  data->set("file", std::move(path));
}

}  // namespace retrodict::impl
