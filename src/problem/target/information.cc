#include "problem/target/information.h"

#include <algorithm>
#include <cmath>

#include "distributions/rows.h"
#include "formula/derivatives.h"

namespace retrodict::impl {
namespace {

std::vector<const Observation*> present(const Model& model) {
  std::vector<const Observation*> observations;
  for (const Observation& observation : model.observations) {
    if (observation.values) observations.push_back(&observation);
  }
  return observations;
}

bool is_gaussian(const Model& model) {
  const std::vector<const Observation*> all = present(model);
  return !model.extra_log_density && !all.empty() &&
         std::ranges::all_of(all,
                             [](const Observation* one) { return one->law.residual != nullptr; });
}

Node spread_of(const Distribution& law) { return law.factor ? law.factor : law.scale; }

/// Consecutive rows of the root. Observations that would give equal rows share one.
struct RootBlock {
  InformationRow terms;
  size_t observations = 0, rows = 0;
  Node factor;         ///< for joint noise: the rows are whitened by it
  size_t vectors = 1;  ///< among which the joint noise is independent
};

/// With Gaussian noise the blocks of the means come first, a row for each residual.
std::vector<RootBlock> root_blocks(const Model& model) {
  if (model.extra_log_density) return {};
  std::vector<RootBlock> means;
  std::vector<RootBlock> others;
  for (const Observation* observation : present(model)) {
    const Distribution& law = observation->law;
    const size_t count = observation->kept.size();
    if (law.factor ? !law.factor.is_constant() : !law.information) return {};
    if (law.factor) {
      means.push_back(
          {{{law.location, model.graph().constant(1)}}, count, count, law.factor, law.rows});
      continue;
    }
    for (size_t k = 0; k < law.information->size(); ++k) {
      RootBlock block{(*law.information)[k], count, count};
      if (law.residual && k == 0) {
        means.push_back(block);
        continue;
      }
      std::erase_if(block.terms,
                    [](const InformationTerm& term) { return term.argument.is_constant(); });
      const auto is_shared = [](const InformationTerm& term) {
        return term.argument.size() * term.weight.size() == 1;
      };
      if (std::ranges::all_of(block.terms, is_shared)) block.rows = 1;
      if (!block.terms.empty()) others.push_back(block);
    }
  }
  append(means, others);
  return means;
}

/// `place` gives nodes as functions of the sources.
template <class Place>
Node root_column(const std::vector<RootBlock>& blocks, Place place,
                 const std::vector<Node>& sources, const std::vector<Node>& directions) {
  std::vector<Node> arguments;
  for (const RootBlock& block : blocks) {
    for (const InformationTerm& term : block.terms) arguments.push_back(term.argument);
  }
  const std::vector<Node> slopes = push_forward(place(arguments), sources, directions);
  auto slope = slopes.begin();
  std::vector<Node> parts;
  for (const RootBlock& block : blocks) {
    Node rows = sources[0].graph().constant(0);
    for (const InformationTerm& term : block.terms)
      rows = rows + times(place({term.weight})[0], *slope++);
    rows =
        spread(std::sqrt(static_cast<double>(block.observations) / block.rows) * rows, block.rows);
    parts.push_back(block.factor ? whiten_rows(block.factor, {rows, block.rows / block.vectors})
                                 : rows);
  }
  return concatenate(parts);
}

}  // namespace

Node all_residuals(const Model& model) {
  if (!is_gaussian(model)) return {};
  std::vector<Node> parts;
  for (const Observation* observation : present(model))
    parts.push_back(observation->law.residual(observation->values));
  return concatenate(parts);
}

bool has_random_noise(const Model& model) {
  return is_gaussian(model) && std::ranges::any_of(present(model), [](const Observation* one) {
           return !spread_of(one->law).is_constant();
         });
}

Indices noise_parameters(const Model& model) {
  if (!has_random_noise(model)) return {};
  std::vector<Node> means;
  std::vector<Node> spreads;
  if (model.forward) means.push_back(model.forward->inputs);
  for (const Observation* observation : present(model)) {
    means.push_back(observation->law.location);
    spreads.push_back(spread_of(observation->law));
  }
  means = ancestors(means);
  spreads = ancestors(spreads);
  Indices found;
  size_t position = 0;
  for (const Node node : model.parameter_nodes()) {
    const bool is_noise = std::binary_search(spreads.begin(), spreads.end(), node) &&
                          !std::binary_search(means.begin(), means.end(), node);
    for (size_t i = 0; i < node.size(); ++i, ++position) {
      if (is_noise) found.push_back(position);
    }
  }
  return found;
}

size_t information_rows(const Model& model) {
  size_t rows = 0;
  for (const RootBlock& block : root_blocks(model)) rows += block.rows;
  return rows;
}

Node information_column(const Model& model, const Parameterisation& parameterisation,
                        const std::vector<Node>& sources, const std::vector<Node>& directions) {
  const auto at_point = [&](const std::vector<Node>& nodes) {
    return parameterisation.at_point(nodes);
  };
  return root_column(root_blocks(model), at_point, sources, directions);
}

Node information_along(const Model& model, const std::vector<Node>& sources,
                       const std::vector<Node>& directions) {
  std::vector<RootBlock> blocks = root_blocks(model);
  std::erase_if(blocks, [&](const RootBlock& block) {
    return std::ranges::none_of(block.terms, [&](const InformationTerm& term) {
      return depends_on(term.argument, sources);
    });
  });
  const auto as_they_are = [](const std::vector<Node>& nodes) { return nodes; };
  return blocks.empty() ? Node{} : root_column(blocks, as_they_are, sources, directions);
}

}  // namespace retrodict::impl
