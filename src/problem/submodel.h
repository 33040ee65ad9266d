#pragma once

#include "problem/model.h"

namespace retrodict::impl {

/// A copy of a model without some random parameters. The caller holds the graph's mutex, and
/// replaces whatever still depends on them.
std::shared_ptr<Model> model_without(const Model& full, const std::vector<Node>& removed);

}  // namespace retrodict::impl
