#pragma once

#include "reductions/field/laplace.h"

namespace retrodict::impl {

/// Corrects a Laplace approximation to the true evidence and posterior, by annealing from it until
/// the targets are met or `most_runs` are spent. Other parameters are drawn about their modes, and
/// the same weights correct for that. Where it gets too few draws, it adds a flag that says why and
/// gives false. Unless it `anneals`, it only weighs draws from the fit. It does not throw Stopped.
bool correct_laplace(const FieldModel& model, const FieldLaplace& laplace, bool anneals,
                     size_t most_runs, const Context& context, Inference& inference);

}  // namespace retrodict::impl
