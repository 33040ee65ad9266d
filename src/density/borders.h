#pragma once

#include "core/budget.h"
#include "core/matrix.h"

namespace retrodict::impl {

/// Whether more than a few of some equally weighted points have one of `others` as close as their
/// own neighbours are. Throws Stopped.
bool borders_on(Matrix points, const Matrix& others, const Budget& limit);

}  // namespace retrodict::impl
