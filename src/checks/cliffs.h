#pragma once

#include "contract/target.h"

namespace retrodict::impl {

/// Whether the posterior ends at a cliff, where the model fails, that cuts off more than about that
/// share of its mass. `draws` are equally weighted points of the target. Throws Stopped.
bool ends_at_a_cliff(const Target& target, const Matrix& draws, double share);

}  // namespace retrodict::impl
