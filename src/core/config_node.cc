#include "core/config_node.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

[[noreturn]] void refuse_kind(const ConfigNode& entry, std::string_view wanted) {
  entry.place.fail(
      fmt::format("{} must be {}", entry.key.empty() ? "this" : "'" + entry.key + "'", wanted));
}

}  // namespace

ConfigNode ConfigNode::of(double number) { return {.kind = Kind::number, .scalar = number}; }
ConfigNode ConfigNode::of(Vector numbers) {
  return {.kind = Kind::numbers, .values = std::move(numbers)};
}
ConfigNode ConfigNode::of_flag(bool flag) {
  return {.kind = Kind::boolean, .scalar = flag ? 1.0 : 0.0};
}

ConfigNode ConfigNode::of_text(std::string text) {
  return {.kind = Kind::text,
          .place = SourceLocation::in_text("text", text),
          .string = std::move(text)};
}

double ConfigNode::number() const {
  if (kind != Kind::number) refuse_kind(*this, "a number");
  return scalar;
}

double ConfigNode::number(double least, double most) const {
  if (!(number() >= least && scalar <= most)) {
    refuse_kind(*this, fmt::format("a number from {} to {}", least, most));
  }
  return scalar;
}

size_t ConfigNode::count(size_t least, size_t most) const {
  if (kind != Kind::number || !(scalar >= least && scalar <= most && scalar < 0x1p64) ||
      scalar != std::floor(scalar)) {
    refuse_kind(*this, fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<size_t>(scalar);
}

bool ConfigNode::flag() const {
  if (kind != Kind::boolean) refuse_kind(*this, "true or false");
  return scalar != 0;
}

const std::string& ConfigNode::text() const {
  if (kind != Kind::text) refuse_kind(*this, "text in quotes");
  return string;
}

size_t ConfigNode::choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text());
  if (found == choices.end()) {
    refuse_kind(*this, fmt::format("one of {}, not '{}'{}", fmt::join(choices, ", "), string,
                                   suggestion(string, choices)));
  }
  return found - choices.begin();
}

Vector ConfigNode::numbers() const {
  if (kind == Kind::number) return {scalar};
  if (kind == Kind::numbers) return values;
  if (kind != Kind::list) refuse_kind(*this, "a number or a list of numbers");
  Vector result;
  for (const ConfigNode& child : children) result.push_back(child.number());
  return result;
}

std::vector<std::string> ConfigNode::texts() const {
  if (kind == Kind::text) return {string};
  if (kind == Kind::numbers && values.empty()) return {};  // how Python gives an empty list
  if (kind != Kind::list) refuse_kind(*this, "a list of texts in quotes");
  std::vector<std::string> result;
  result.reserve(children.size());
  for (const ConfigNode& child : children) result.push_back(child.text());
  return result;
}

const std::vector<ConfigNode>& ConfigNode::table() const {
  if (kind != Kind::table) refuse_kind(*this, "a table");
  return children;
}

const ConfigNode* ConfigNode::find(std::string_view name) const {
  const auto found = std::ranges::find(table(), name, &ConfigNode::key);
  return found == children.end() ? nullptr : &*found;
}

const ConfigNode& ConfigNode::at(std::string_view name) const {
  const ConfigNode* found = find(name);
  if (!found) place.fail(fmt::format("'{}' needs the key '{}'", key, name));
  return *found;
}

const ConfigNode& ConfigNode::section(std::string_view name) const {
  static const ConfigNode kEmpty;
  const ConfigNode* found = find(name);
  if (found) found->table();
  return found ? *found : kEmpty;
}

ConfigNode& ConfigNode::set(std::string name, ConfigNode value) {
  value.key = std::move(name);
  const auto found = std::ranges::find(children, value.key, &ConfigNode::key);
  return found == children.end() ? children.emplace_back(std::move(value))
                                 : *found = std::move(value);
}

void ConfigNode::allow_only(const std::vector<std::string>& keys) const {
  for (const ConfigNode& child : table()) {
    if (std::ranges::find(keys, child.key) != keys.end()) continue;
    const std::string hint = suggestion(child.key, keys);
    child.key_place.fail(fmt::format(
        "unknown key '{}'{}", child.key,
        hint.empty() && !keys.empty() ? fmt::format("; the keys here are {}", fmt::join(keys, ", "))
                                      : hint));
  }
}

double ConfigNode::number_or(std::string_view name, double otherwise, double least,
                             double most) const {
  const ConfigNode* found = find(name);
  return found ? found->number(least, most) : otherwise;
}

size_t ConfigNode::count_or(std::string_view name, size_t otherwise, size_t least,
                            size_t most) const {
  const ConfigNode* found = find(name);
  return found ? found->count(least, most) : otherwise;
}

bool ConfigNode::flag_or(std::string_view name, bool otherwise) const {
  const ConfigNode* found = find(name);
  return found ? found->flag() : otherwise;
}

size_t ConfigNode::choice_or_first(std::string_view name,
                                   const std::vector<std::string>& choices) const {
  const ConfigNode* found = find(name);
  return found ? found->choice(choices) : 0;
}

}  // namespace retrodict::impl
