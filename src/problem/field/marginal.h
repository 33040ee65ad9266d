#pragma once

#include "problem/model.h"

namespace retrodict::impl {

/// The model of the other parameters, with the field's evidence for its likelihood, and the field
/// itself in `field`. The caller holds the graph's mutex. Throws InputError.
std::shared_ptr<Model> marginal_of_field(std::shared_ptr<Model> whole);

}  // namespace retrodict::impl
