#include "reductions/groups/levels.h"

#include <algorithm>
#include <optional>

#include "formula/build.h"
#include "reductions/groups/policy.h"

namespace retrodict::impl::groups {
namespace {

/// values[levels], where the levels are numbered as they first appear.
struct Levelled {
  Node values, levels;
};

std::optional<Levelled> of_gather(Node source, const Vector& positions) {
  Indices level_of(source.size(), SIZE_MAX), read;
  Vector levels;
  for (const double position : positions) {
    size_t& level = level_of[static_cast<size_t>(position)];
    if (level == SIZE_MAX) level = read.size();
    if (level == read.size()) read.push_back(static_cast<size_t>(position));
    levels.push_back(level);
  }
  if (read.size() == 1 || 2 * read.size() > positions.size()) return std::nullopt;
  return Levelled{gather(source, read), source.graph().constant(std::move(levels))};
}

/// A constant's value at each level; null unless it has but one there.
Node at_levels(Node constant, const Vector& levels) {
  Vector values;
  for (size_t e = 0; e < levels.size(); ++e) {
    const auto level = static_cast<size_t>(levels[e]);
    if (level == values.size()) values.push_back(constant.values()[e]);
    if (values[level] != constant.values()[e]) return {};
  }
  return constant.graph().constant(std::move(values));
}

std::optional<Levelled> of_elementwise(Node node, std::vector<Node> arguments,
                                       const std::map<Node, Levelled>& known) {
  const auto first = std::ranges::find_if(arguments, [&](Node one) { return known.contains(one); });
  if (first == arguments.end()) return std::nullopt;
  const Node levels = known.at(*first).levels;
  for (Node& argument : arguments) {
    if (argument.size() == 1) continue;
    const auto own = known.find(argument);
    if (own != known.end() && own->second.levels == levels) {
      argument = own->second.values;
    } else {
      argument = argument.is_constant() ? at_levels(argument, levels.values()) : Node();
    }
    if (!argument) return std::nullopt;
  }
  return Levelled{rebuild(node, arguments), levels};
}

}  // namespace

Node by_levels(Node node) {
  std::map<Node, Node> images;
  std::map<Node, Levelled> known;  // by their images
  for (const Node next : ancestors({node})) {
    std::vector<Node> arguments = next.arguments();
    for (Node& argument : arguments) argument = images.at(argument);
    std::optional<Levelled> levelled;
    if (next.op() == Op::gather && arguments[1].is_constant() &&
        next.size() >= arguments[0].size() / kMostCoupled) {
      levelled = of_gather(arguments[0], arguments[1].values());
    } else if (!arguments.empty() && is_elementwise(next.op())) {
      levelled = of_elementwise(next, arguments, known);
    }
    Node& image = images[next] = next;
    if (levelled) {
      image = gather(levelled->values, levelled->levels);
      known[image] = *levelled;
    } else if (arguments != next.arguments()) {
      image = rebuild(next, arguments);
    }
  }
  return images.at(node);
}

}  // namespace retrodict::impl::groups
