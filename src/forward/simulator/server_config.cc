#include "forward/simulator/server_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

/// The text from the start of a value in a problem file; empty for one that was given in code.
std::string_view spelling_from(const SourceLocation& place) {
  if (!place.source || place.offset > place.source->text.size()) return {};
  return std::string_view(place.source->text).substr(place.offset);
}

/// Takes the next number from TOML that holds only numbers, punctuation and comments.
std::string take_spelling(std::string_view& text) {
  constexpr std::string_view kBetween = "[], \t\r\n", kAfter = "[]}, \t\r\n#";
  while (text.remove_prefix(std::min(text.find_first_not_of(kBetween), text.size())),
         text.starts_with('#')) {
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  std::string word(text.substr(0, text.find_first_of(kAfter)));
  text.remove_prefix(word.size());
  std::erase(word, '_');
  return word.starts_with('+') ? word.substr(1) : word;
}

bool may_be_rounded(double integer) { return std::abs(integer) >= 0x1p53; }

bool has_rounded_integer(const ConfigNode& node) {
  return may_be_rounded(node.scalar) || std::ranges::any_of(node.values, may_be_rounded) ||
         std::ranges::any_of(node.children, has_rounded_integer);
}

/// A config node holds every number as a double, but a server may tell 1.0 from 1, and a seed may
/// have more digits than a double. So each number goes by how the problem file spells it.
class ConfigWriter {
 public:
  std::string write(const ConfigNode& node) {
    using enum ConfigNode::Kind;
    if (node.kind == text || node.kind == boolean) return json_text(node);
    std::string_view spelling = spelling_from(node.place);
    if (node.kind == number) return write(node.scalar, take_spelling(spelling), node.place);
    std::vector<std::string> items;
    items.reserve(node.values.size() + node.children.size());
    for (const double value : node.values) {
      items.push_back(write(value, take_spelling(spelling), node.place));
    }
    for (const ConfigNode& child : node.children) {
      items.push_back((node.kind == table ? json_string(child.key) + ":" : "") + write(child));
    }
    return node.kind == table ? fmt::format("{{{}}}", fmt::join(items, ","))
                              : fmt::format("[{}]", fmt::join(items, ","));
  }

  /// Whether `json_text` gives the same values, if not the same types.
  bool is_plain() const { return is_plain_; }

 private:
  std::string write(double value, const std::string& spelling, const SourceLocation& place) {
    if (std::isnan(value)) place.fail("JSON has no NaN, so this cannot be sent to the server");
    if (std::isinf(value)) {
      is_plain_ = false;
      return value > 0 ? "1e999" : "-1e999";  // valid JSON, which overflows to infinity
    }
    if (!spelling.empty() && spelling.find_first_not_of("-0123456789") == spelling.npos) {
      is_plain_ = is_plain_ && !may_be_rounded(value);
      return spelling;
    }
    const bool is_real =
        !spelling.starts_with("0x") && spelling.find_first_of(".eE") != spelling.npos;
    return is_real ? real_text(value) : json_text(ConfigNode::of(value));
  }

  bool is_plain_ = true;
};

}  // namespace

ServerConfig::ServerConfig(const ConfigNode& config) {
  if (config.kind == ConfigNode::Kind::text) {
    const std::optional<ConfigNode> object = parse_json(config.text());
    if (!object || object->kind != ConfigNode::Kind::table) {
      config.place.fail("'config' must be a table, or the text of a JSON object");
    }
    json = config.text();
    identity = has_rounded_integer(*object) ? json_string(json) : json_text(*object);
    return;
  }
  config.table();
  ConfigWriter writer;
  json = writer.write(config);
  identity = writer.is_plain() ? json_text(config) : json;
}

}  // namespace retrodict::impl
