#pragma once

// The Laplace approximation of a candidate whose field is seen nonlinearly.

#include "contract/inference.h"
#include "density/mixture.h"
#include "problem/field/field_fit.h"

namespace retrodict::impl {

struct FieldLaplace {
  FieldFit fit;  ///< at the best θ
  double log_evidence = kNaN;
  /// Where there are other parameters: the Gaussians at their modes, in this target's coordinates.
  TargetPtr target;
  std::vector<Component> modes;
  std::vector<Diagnostic> warnings;
};

/// It plans to take no more than `most_runs`. `guide` is a fit under a rival prior, or null. Throws
/// Stopped only if it has no fit yet.
FieldLaplace fit_laplace_field(const Candidate& candidate, const FieldFit* guide, size_t most_runs,
                               const Context& context);

/// For `map`. It flags a fit by differences along too few directions. Throws Stopped only if it has
/// no fit yet.
FieldFit find_field_mode(const FieldModel& model, const Vector& theta, const Context& context,
                         Inference& inference);

/// Climbs again from draws of the prior, and gives a flag if that finds another mode with mass.
/// Throws Stopped.
std::optional<Diagnostic> look_for_rival_mode(const FieldModel& model, const FieldFit& fit,
                                              const Random& random);

/// Makes the approximation the inference's answer.
void report_laplace(const FieldModel& model, const FieldLaplace& laplace, const Context& context,
                    Inference& inference);

}  // namespace retrodict::impl
