#pragma once

// Importance sampling of the other parameters θ, with annealed particles for the field's evidence
// at each. Laplace's error changes with θ, and so does the annealing that corrects it. So each θ
// has a schedule of its own, and the proposal learns from the corrected weights.

#include "density/density_mixture.h"
#include "importance/weighted_sample.h"
#include "reductions/field/annealing.h"
#include "reductions/field/collector.h"
#include "reductions/field/laplace.h"

namespace retrodict::impl {

class ThetaSampler {
 public:
  /// `at_mode` is the field's corrected log evidence at the best θ. All must outlive it.
  ThetaSampler(const FieldModel& model, const FieldLaplace& laplace, bool anneals, double at_mode,
               const Random& random);

  /// Rounds that do not count, until the proposal fits. Throws Stopped, as `draw` does.
  void adapt();
  /// Values of θ, whose fields go to the collector if there is one.
  WeightedSample draw(size_t count, FieldCollector* collector);
  /// Whether the field was beyond annealing at some θ that may have weight.
  bool has_gaps() const { return has_gaps_; }

 private:
  void refit();
  /// `log_factor` is prior over proposal.
  AnnealingSchedule plan(Reference& reference, double laplace, double log_factor);
  double log_evidence(const Vector& theta, double log_factor, FieldCollector* collector);
  Random next_random() { return random_.child(streams_++); }

  const FieldModel& model_;
  const FieldLaplace& laplace_;
  bool anneals_, has_gaps_ = false;
  double laplace_error_;  ///< at the best θ
  double log_scale_ = 0;  ///< of a usual weight; fixed once the adaptation is over
  Random random_;
  size_t streams_ = 0;
  Mixture fit_;
  DensityMixture proposal_;
  Matrix points_;  ///< all that have been drawn
  Vector log_weights_;
};

}  // namespace retrodict::impl
