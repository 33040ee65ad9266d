#include "problem/ode_steady.h"

#include <fmt/core.h>

#include <algorithm>

namespace retrodict::impl {
namespace {

bool is_declared(const Names& names, const std::string& name) {
  return names.formulas.contains(name) || std::ranges::count(names.others, name) > 0;
}

/// The column or constant that a name stands for, or null.
const Datum* datum_named(const Names& names, const std::string& name) {
  if (is_declared(names, name)) return nullptr;
  const Datum* datum = names.sources.find(name);
  return datum != nullptr ? datum : names.sources.find_in_any_case(name);
}

void check_setting(const OdeContext& context, const ConfigNode& setting) {
  const Names& names = context.whole.names();
  const std::string& name = setting.key;
  if (setting.kind == ConfigNode::Kind::table && !setting.children.empty()) {
    setting.key_place.fail(fmt::format("put a name with a dot in quotes: \"{}.{}\" = …", name,
                                       setting.children[0].key));
  }
  const Datum* datum = datum_named(names, name);
  if (names.of_forward_model.contains(name)) {
    setting.key_place.fail(
        fmt::format("'{}' is a state; the run to the steady state begins at its `initial`", name));
  }
  if (name == "t" || context.time_columns.contains(datum))
    setting.key_place.fail("'steady' cannot set the time, which is held at the start");
  const bool of_a_table = std::ranges::any_of(context.observed_tables, [&](const auto& table) {
    return names.sources.find(table + "." + name) != nullptr;
  });
  if (datum != nullptr || of_a_table || is_declared(names, name) || names.of_rivals.contains(name))
    return;
  std::vector<std::string> known = names.others;
  for (const auto& [formula, _] : names.formulas) known.push_back(formula);
  for (const Datum& other : names.sources.all()) known.push_back(other.name);
  setting.key_place.fail(
      fmt::format("'steady' sets '{}', but no constant, column, parameter or formula has that "
                  "name{}",
                  name, suggestion(name, known)));
}

}  // namespace

void read_steady(OdeContext& context) {
  const ConfigNode* steady = context.table.find("steady");
  if (steady == nullptr) return;
  if (steady->kind != ConfigNode::Kind::table) {
    steady->place.fail(
        "'steady' must be a table of the names that differ before the start, such as "
        "{ stimulus = 1 }, or {} for none");
  }
  for (const ConfigNode& setting : steady->table()) check_setting(context, setting);
  context.steady = steady;
  // As in a prediction, mean(weight) keeps to the data where `steady` sets weight.
  const auto first = [&context](const std::string& name, const SourceLocation& place) {
    const Names& names = context.whole.names();
    const Datum* datum = datum_named(names, name);
    const bool observed = datum != nullptr && datum->table && !datum->shape.empty() &&
                          std::ranges::count(context.observed_tables, *datum->table) > 0;
    return observed ? std::nullopt : steady_value(context, context.whole, name, place);
  };
  context.steady_whole.emplace(context.whole.names(), Scope::Rules{.first = first});
}

std::optional<Operand> steady_value(const OdeContext& context, Scope& usual,
                                    const std::string& name, const SourceLocation& place) {
  const Datum* datum = datum_named(usual.names(), name);
  const auto setting = std::ranges::find_if(context.steady->table(), [&](const ConfigNode& entry) {
    return entry.key == name ||
           (datum != nullptr && datum == datum_named(usual.names(), entry.key));
  });
  if (setting == context.steady->table().end()) return std::nullopt;
  Operand given = usual.evaluate(*setting);
  const Operand old = usual.lookup(name, place);
  if (!old.node || (given.datum != nullptr && given.shape == old.shape)) return given;  // a label
  const Node node = given.numbers(setting->place);
  if (given.size() != 1 && given.shape != old.shape) {
    setting->place.fail(
        fmt::format("this is {}, but '{}' is {}", given.describe(), name, old.describe()));
  }
  return Operand{.node = spread(node, old.size()),
                 .shape = old.shape,
                 .labels = old.labels,
                 .uses = given.uses,
                 .column_labels = old.column_labels,
                 .labels_carried = old.labels_carried};
}

std::vector<Node> held_before_start(const std::vector<Node>& rates, Node time, double start) {
  constexpr double kMoment = 1e-12;  // of the start's size: well above its rounding
  Graph& graph = time.graph();
  std::vector<Node> comparisons = ancestors(rates);
  std::erase_if(comparisons,
                [](Node node) { return node.op() != Op::less && node.op() != Op::less_equal; });
  const Node before = graph.constant(start - kMoment * std::max(1.0, std::abs(start)));
  const std::vector<Node> earlier = substitute(comparisons, {{time, before}});
  std::map<Node, Node> replacements{{time, graph.constant(start)}};
  for (size_t k = 0; k < comparisons.size(); ++k) {
    if (earlier[k] != comparisons[k]) replacements[comparisons[k]] = earlier[k];
  }
  return substitute(rates, std::move(replacements));
}

}  // namespace retrodict::impl
