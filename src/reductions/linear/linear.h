#pragma once

#include "reductions/reduction.h"

namespace retrodict::impl {

/// Integrates Structure::linear out in closed form, and draws those parameters back afterwards.
const Reduction& linear_reduction();

}  // namespace retrodict::impl
