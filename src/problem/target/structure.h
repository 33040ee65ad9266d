#pragma once

#include "contract/structure.h"
#include "problem/model.h"

namespace retrodict::impl {

/// All but the bound on the likelihood. The caller holds the graph's mutex.
Structure read_structure(const Model& model);

}  // namespace retrodict::impl
