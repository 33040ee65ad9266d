#pragma once

#include "reductions/reduction.h"

namespace retrodict::impl {

/// Solves on an emulator of a costly model's outputs, and corrects with true runs.
const Reduction& emulator_reduction();

}  // namespace retrodict::impl
