#pragma once

// Which parameters are group effects, read from the graph.

#include "problem/model.h"

namespace retrodict::impl::groups {

struct Hierarchy {
  enum class Kind {
    none,
    independent,  ///< given the shared parameters, the effects fall into small groups
    crossed       ///< or nested: they are all tied together, but each term has only a few
  };
  Kind kind = Kind::none;
  /// What was found, or why nothing was. Empty for a model with nothing like a hierarchy.
  std::string reason;
  std::vector<Node> effects, shared;         ///< the parameters' input nodes
  Indices effect_elements, shared_elements;  ///< positions among all the random parameters
  size_t groups = 0;                         ///< independent ones
  bool gaussian = false;                     ///< the effects are, given the rest and the data
};

Hierarchy find_hierarchy(const Candidate& candidate);

}  // namespace retrodict::impl::groups
