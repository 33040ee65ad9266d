#pragma once

// Exact derivatives, as more nodes of the same graph. Sources may be any nodes, not only inputs.

#include "formula/graph.h"

namespace retrodict::impl {

/// For each source, Σₖ (∂outputs[k]/∂source)ᵀ · weights[k]: reverse mode.
std::vector<Node> pull_back(const std::vector<Node>& outputs, const std::vector<Node>& weights,
                            const std::vector<Node>& sources);

/// The gradient of a scalar with respect to each source.
std::vector<Node> gradient(Node scalar, const std::vector<Node>& sources);

/// For each output, Σₖ (∂output/∂sources[k]) · directions[k]: forward mode.
std::vector<Node> push_forward(const std::vector<Node>& outputs, const std::vector<Node>& sources,
                               const std::vector<Node>& directions);

}  // namespace retrodict::impl
