#pragma once

#include "core/matrix.h"

namespace retrodict::impl {

/// One standard normal value from each of n equally likely strata, rising: the quantiles at
/// (i + offsets[i]) / n, for offsets between 0 and 1.
Vector normal_strata(const Vector& offsets);

}  // namespace retrodict::impl
