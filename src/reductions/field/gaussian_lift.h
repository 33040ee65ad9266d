#pragma once

#include "contract/inference.h"
#include "problem/field/field_fit.h"

namespace retrodict::impl {

/// Draws the field back, where it is Gaussian given θ: at each θ of the inference's sample if the
/// model is linear, or else from the one fit `shared`. With a single θ its means and sds are exact.
/// It sets `integrated`, and does not throw Stopped. Without `shared`, it refines the determinant.
void lift_gaussian(const FieldModel& model, const FieldFit* shared, const Context& context,
                   Inference& inference);

/// The centre and the sds of one fit, with no draws.
VectorSummary summary_of_fit(const FieldModel& model, const FieldFit& fit);

}  // namespace retrodict::impl
