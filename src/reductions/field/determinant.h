#pragma once

#include "contract/inference.h"
#include "linalg/field/field_prior.h"

namespace retrodict::impl {

/// Where an evidence rests on an estimate of a log determinant: estimates that afresh, at the fit
/// that matters most, and adds its error.
void refine_determinant(const Conditional& fit, const Context& context, Inference& inference);

}  // namespace retrodict::impl
