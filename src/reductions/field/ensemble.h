#pragma once

#include "contract/inference.h"
#include "problem/field/field_model.h"

namespace retrodict::impl {

/// `es-mda`, or with `square_root` its deterministic twin `eki`, for a field that is the only
/// random parameter, with far fewer members than elements. It does not throw Stopped.
void run_field_ensemble(const FieldModel& model, bool square_root, size_t most_runs,
                        const Context& context, Inference& inference);

}  // namespace retrodict::impl
