#include "reductions/groups/hierarchy.h"

#include <fmt/format.h>

#include <algorithm>

#include "reductions/groups/dependence.h"

namespace retrodict::impl::groups {
namespace {

/// A parameter, as a possible effect.
struct Block {
  const Parameter* parameter;
  size_t first;  ///< among the elements of all
  Node log_prior;
  bool hierarchical = false;  ///< its prior depends on other parameters

  Node node() const { return parameter->value.node; }
  bool meets(const Indices& elements) const { return std::ranges::binary_search(elements, first); }
};
using Blocks = std::vector<const Block*>;

std::vector<Node> nodes_of(const Blocks& blocks) {
  std::vector<Node> nodes;
  for (const Block* block : blocks) nodes.push_back(block->node());
  return nodes;
}

size_t size_of(const Blocks& blocks) {
  size_t size = 0;
  for (const Block* block : blocks) size += block->node().size();
  return size;
}

class HierarchyReader {
 public:
  HierarchyReader(const Model& model, const Structure& structure)
      : model_(model), structure_(structure) {
    size_t first = 0;
    for (const Parameter& parameter : model.parameters) {
      const Node x = parameter.value.node;
      Block& block = blocks_.emplace_back(Block{&parameter, first, model.graph().constant(0)});
      Terms terms = parameter.prior.log_density(x);
      append(terms, support_terms(parameter.prior, x));
      for (const Node term : terms) block.log_prior = block.log_prior + total(term, x.size());
      block.hierarchical = std::ranges::any_of(ancestors({block.log_prior}), [&](Node one) {
        return one.op() == Op::input && one != x;
      });
      first += x.size();
    }
  }

  Hierarchy read() {
    const Blocks vectors = eligible();
    if (vectors.empty()) return {.reason = obstacle_};
    size_t count = 0;
    const Blocks grouped = take_greedily(vectors, [&](const Indices& sizes) {
      if (std::ranges::max(sizes) > kMostCoupled || sizes.size() < kLeastUnits) return false;
      return count = sizes.size(), true;
    });
    const auto is_left = [&](const Block* one) {
      return is_population(*one) && std::ranges::count(grouped, one) == 0;
    };
    if (!model_.forward && std::ranges::any_of(vectors, is_left)) {
      Blocks populations = vectors;
      std::erase_if(populations, [&](const Block* one) { return !is_population(*one); });
      const Blocks crossed = take_greedily(populations, [](const Indices&) { return true; });
      if (size_of(crossed) > size_of(grouped) && !model_.extra_log_density &&
          !suits_a_chain(crossed))
        return described(Hierarchy::Kind::crossed, crossed, 0);
    }
    if (grouped.empty()) return {.reason = obstacle_};
    return described(Hierarchy::Kind::independent, grouped, count);
  }

 private:
  /// Non-centred effects have a fixed prior, and show themselves only by their number.
  static bool is_population(const Block& block) {
    return block.hierarchical || block.parameter->value.labels ||
           block.node().size() > kMostUnreduced;
  }

  void note_obstacle(const Block& block, std::string_view why) {
    if (obstacle_.empty() && is_population(block))
      obstacle_ = fmt::format("'{}' {}", block.parameter->name, why);
  }

  /// Effects that multiply each other are far from Gaussian, and take many annealing steps.
  bool suits_a_chain(const Blocks& crossed) {
    if (size_of(crossed) > kMostChainedEffects) return false;
    Dependence dependence(nodes_of(crossed), nullptr);
    for (const Node node : ancestors({model_.log_likelihood})) {
      if (node.op() != Op::multiply) continue;
      const auto &a = dependence.of(node.argument(0)), &b = dependence.of(node.argument(1));
      if (a.empty() || b.empty() || a[0] <= Dependence::kMany || b[0] <= Dependence::kMany)
        continue;
      const auto &first = dependence.members(a[0]), &second = dependence.members(b[0]);
      if (std::ranges::find_first_of(first, second) != first.end()) continue;
      obstacle_ = "its crossed effects multiply each other, which suits a chain better";
      return true;
    }
    return false;
  }

  /// The longest first.
  Blocks eligible() {
    Blocks found;
    for (const Block& block : blocks_) {
      const Distribution& prior = block.parameter->prior;
      const bool by_rows = prior.factor && prior.rows > 1;
      if ((by_rows ? prior.rows : block.node().size()) < kLeastUnits) continue;
      if (prior.constraint || (prior.joint && !by_rows)) {
        if (prior.rows > 1) note_obstacle(block, "has a constraint on each row");
      } else if (!prior.proper()) {
        note_obstacle(block, "has a flat prior, which cannot be integrated");
      } else if (block.meets(structure_.penalised)) {
        note_obstacle(block, "is under the penalty");
      } else if (block.meets(structure_.rugged)) {
        note_obstacle(block, "passes through a step or a period, so a group may have many modes");
      } else {
        found.push_back(&block);
      }
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const Block* one) { return one->node().size(); });
    return found;
  }

  /// A hyperparameter can be taken only after all that depend on it, hence the second pass.
  Blocks take_greedily(const Blocks& vectors, const std::function<bool(const Indices&)>& accepts) {
    Blocks taken;
    for (const bool last_pass : {false, true}) {
      for (const Block* block : vectors) {
        if (std::ranges::count(taken, block) > 0 || (last_pass && !block->meets(structure_.hyper)))
          continue;
        taken.push_back(block);
        const Indices sizes = group_sizes(taken);
        if (!sizes.empty() && accepts(sizes)) continue;
        taken.pop_back();
        note_obstacle(*block,
                      fmt::format("falls into no groups of at most {} effects that the data "
                                  "and the other priors keep apart",
                                  kMostCoupled));
      }
    }
    return taken;
  }

  /// Empty if a term, or a prior that is left, depends on too much.
  Indices group_sizes(const Blocks& taken) const {
    const std::vector<Node> nodes = nodes_of(taken);
    Node log_joint = model_.log_likelihood;
    for (const Block& block : blocks_) {
      if (std::ranges::count(taken, &block) > 0) {
        log_joint = log_joint + block.log_prior;
      } else if (depends_on(block.log_prior, nodes)) {
        return {};
      }
    }
    Dependence dependence(nodes, model_.forward ? &*model_.forward : nullptr);
    Node common;
    Indices sizes;
    for (const size_t group : connected_groups(dependence, dependence.addends(log_joint, common))) {
      sizes.resize(std::max(sizes.size(), group + 1));
      ++sizes[group];
    }
    return sizes;
  }

  Hierarchy described(Hierarchy::Kind kind, const Blocks& taken, size_t groups) const {
    Hierarchy found{.kind = kind, .groups = groups, .gaussian = true};
    std::vector<std::string> names;
    for (const Block& block : blocks_) {
      const bool is_effect = std::ranges::count(taken, &block) > 0;
      (is_effect ? found.effects : found.shared).push_back(block.node());
      for (size_t e = 0; e < block.node().size(); ++e)
        (is_effect ? found.effect_elements : found.shared_elements).push_back(block.first + e);
      if (!is_effect) continue;
      names.push_back(block.parameter->name);
      found.gaussian = found.gaussian && block.meets(structure_.linear);
    }
    const size_t shared = found.shared_elements.size();
    found.reason = fmt::format(
        "{} of {}, given {} shared parameter{}",
        groups > 0 ? fmt::format("{} independent groups", groups)
                   : fmt::format("{} crossed or nested effects", found.effect_elements.size()),
        fmt::join(names, ", "), shared, shared == 1 ? "" : "s");
    if (shared <= kMostShared) return found;
    return {.reason = fmt::format("there are {}, but over {} shared ones suit a chain better",
                                  found.reason, kMostShared)};
  }

  const Model& model_;
  const Structure& structure_;
  std::vector<Block> blocks_;
  std::string obstacle_;
};

}  // namespace

Hierarchy find_hierarchy(const Candidate& candidate) {
  const Model& model = *candidate.model();
  const TargetTraits& traits = candidate.target()->traits();
  if (traits.costly || (model.forward && model.forward->model->solves().empty())) return {};
  const std::scoped_lock lock(model.graph().mutex);
  return HierarchyReader(model, traits.structure).read();
}

}  // namespace retrodict::impl::groups
