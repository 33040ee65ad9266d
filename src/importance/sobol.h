#pragma once

#include "core/random.h"

namespace retrodict::impl {

/// The first `count` points of Sobol's sequence, in columns, under nested uniform scrambling (Owen
/// 1995). Each is uniform on the cube. The first 2ᵏ are the same for any `count` up to `most`,
/// which is a power of 2.
Matrix scrambled_sobol(size_t dimension, size_t count, size_t most, const Random& random);

}  // namespace retrodict::impl
