#pragma once

#include <set>

#include "formula/graph.h"
#include "problem/problem.h"
#include "problem/sources.h"

namespace retrodict::impl {

/// What the candidates of one problem share. They build on one graph, so two of them have the
/// same likelihood exactly when they have the same node for it. Its mutex guards everything here.
struct BuildContext {
  BuildContext(Description given, ProblemSetup options, std::vector<Warning>& warnings)
      : description(std::move(given)), setup(std::move(options)), sources(description, warnings) {}

  /// The same input node for every candidate that asks with this name and size.
  Node input(const std::string& name, size_t size) {
    Node& node = inputs_[{name, size}];
    return node ? node : node = graph.input(size);
  }

  /// The same number for every equal list.
  size_t identify(const std::vector<Node>& nodes) {
    return identities_.emplace(nodes, identities_.size()).first->second;
  }

  const Description description;
  const ProblemSetup setup;
  const Sources sources;
  Graph graph;
  std::map<Indices, std::shared_ptr<ForwardModel>> simulators;  ///< by the sizes of their inputs
  std::set<const Datum*> groupings;                             ///< the columns that a `by` names

 private:
  std::map<std::pair<std::string, size_t>, Node> inputs_;
  std::map<std::vector<Node>, size_t> identities_;
};

}  // namespace retrodict::impl
