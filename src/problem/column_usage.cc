#include "problem/column_usage.h"

#include <algorithm>

#include "formula/syntax.h"

namespace retrodict::impl {
namespace {

void add_names(const Expression& expression, Usage& usage, std::vector<std::string>& quoted) {
  using Kind = Expression::Kind;
  if (expression.kind == Kind::name) usage.names.insert(expression.word);
  if (expression.kind == Kind::text) quoted.push_back(expression.word);
  const std::vector<Expression>& operands = expression.operands;
  const bool meets_text = std::ranges::count(operands, Kind::text, &Expression::kind) > 0;
  for (size_t k = 0; k < operands.size(); ++k) {
    const bool is_label = expression.kind == Kind::index ? k > 0 : meets_text;
    if (is_label && operands[k].kind == Kind::name) usage.labels.insert(operands[k].word);
    add_names(operands[k], usage, quoted);
  }
}

/// What one formula uses. Its texts are added to `quoted`.
Usage usage_of(const ConfigNode* entry, std::vector<std::string>& quoted) {
  if (entry == nullptr || entry->kind != ConfigNode::Kind::text) return {};
  try {
    Usage usage;
    add_names(parse_formula(entry->string, {}), usage, quoted);
    return usage;
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

ColumnUsage::ColumnUsage(const ConfigNode& root) {
  const auto quote_filter = [&](const ConfigNode& section) {
    for (const char* key : {"where", "observed"}) usage_of(section.find(key), quoted_);
  };
  for (const ConfigNode& section : root.table()) {
    const std::string& key = section.key;
    if (key == "data" || key == "predict") {
      quote_filter(section);
    } else if (key == "tables") {
      std::ranges::for_each(section.table(), quote_filter);
    } else if (key == "simulator") {
      if (const ConfigNode* inputs = section.find("inputs")) gather(*inputs, key);
      for (const ConfigNode& names : section.section("observations").children) {
        if (names.kind != ConfigNode::Kind::text) continue;
        groups_.insert(names.string.substr(names.string.rfind('.') + 1));
      }
    } else if (key != "title" && key != "run") {
      gather(section, "");
    }
  }
}

void ColumnUsage::gather(const ConfigNode& entry, std::string_view parent) {
  const std::string& key = entry.key;
  if (key == "by" && entry.kind == ConfigNode::Kind::text) {
    groups_.insert(entry.string.substr(entry.string.rfind('.') + 1));
  }
  Usage formula = usage_of(&entry, quoted_);
  if (formula.names.size() > 1) formulas_.push_back(formula.names);
  usage_.names.merge(formula.names);
  usage_.labels.merge(formula.labels);
  const bool defines = key == "constants" || key == "model" || key == "prior" || key == "derived" ||
                       key == "states" || parent == "candidates";
  for (const ConfigNode& child : entry.children) {
    if (key == "likelihood") usage_.names.insert(child.key);
    if (defines) defined_.insert(child.key);
    if (key != "constants") gather(child, key);
  }
}

Usage ColumnUsage::of(const std::string& table, const ConfigNode& section) const {
  const std::string prefix = table.empty() ? "" : table + ".";
  const auto own = [&](const Usage::Names& names) {
    Usage::Names found;
    for (const std::string& name : names) {
      if (name.starts_with(prefix) && !defined_.contains(name))
        found.insert(name.substr(prefix.size()));
    }
    return found;
  };
  Usage usage{own(usage_.names), own(usage_.labels)};
  std::vector<std::string> quoted;
  for (const char* key : {"where", "observed"}) {
    Usage filter = usage_of(section.find(key), quoted);
    usage.names.merge(own(filter.names));
    usage.labels.merge(own(filter.labels));
    usage.names.merge(filter.names);
    usage.labels.merge(filter.labels);
  }
  usage.names.insert(groups_.begin(), groups_.end());
  usage.labels.insert(groups_.begin(), groups_.end());
  return usage;
}

}  // namespace retrodict::impl
