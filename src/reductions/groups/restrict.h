#pragma once

#include "formula/graph.h"

namespace retrodict::impl::groups {

/// Like gather, but it picks the elements at their sources, so that the others are never worked
/// out.
Node restrict_to(Node node, const Indices& elements);

}  // namespace retrodict::impl::groups
