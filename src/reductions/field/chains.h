#pragma once

#include "reductions/field/laplace.h"

namespace retrodict::impl {

/// `pcn` or `nuts` for a field that is the only random parameter, with its Laplace fit for the
/// preconditioner. Gives false, with a flag, where there are too few draws to report. It does not
/// throw Stopped.
bool run_field_chains(const FieldModel& model, const FieldFit& fit, bool hamiltonian,
                      size_t most_runs, const Context& context, Inference& inference);

}  // namespace retrodict::impl
