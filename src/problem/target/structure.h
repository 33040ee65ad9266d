#pragma once

#include "contract/structure.h"
#include "problem/model.h"

namespace retrodict::impl {

/// The caller holds the graph's mutex.
Structure read_structure(const Model& model);

}  // namespace retrodict::impl
