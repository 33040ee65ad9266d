#pragma once

#include "modes/search.h"
#include "reductions/emulator/local_model.h"

namespace retrodict::impl {

/// One trust-region Gauss-Newton run on a costly model. A step asks for its trial point and that
/// point's differences together, so that it takes one round.
class Climb {
 public:
  /// A `fine` climb is for a [start] inside a narrow feature. It begins with narrow differences,
  /// and its first step only fills the gaps in that [start].
  Climb(TargetPtr target, Vector start, double precision, bool fine = false);

  /// The trial point, then one step along each coordinate.
  Matrix stencil() const;
  /// The model's inputs and outputs at the stencil; NaN where a run failed. Throws Stopped.
  void learn(const Matrix& inputs, const Matrix& outputs, const Budget& budget);

  bool has_ended() const { return has_ended_; }
  /// The best that a run has borne out.
  double log_density() const { return best_density_; }
  /// At that run; there must be one.
  const LocalModel& model() const { return best_.value(); }
  /// Where it is heading.
  Mode mode() const;
  /// Whether the other climb is so near its own end, and this so near that, as to end there too.
  bool joins(const Climb& other) const;

 private:
  void aim_at(const LocalModel::Peak& peak);
  double promise() const { return best_peak_.log_density - best_density_; }

  TargetPtr target_;
  Vector trial_, steps_;
  double least_step_;  ///< of the prior's scale: a shorter one would show only the outputs' noise
  double radius_;
  Indices held_;  ///< in the next step
  std::optional<LocalModel> best_;
  double best_density_ = -kInfinity;
  LocalModel::Peak best_peak_;
  size_t rejections_ = 0;
  /// A step along a curved valley may look worse until the next one (Chamberlain et al. 1982).
  bool may_watch_ = true, is_watching_ = false;
  bool has_ended_ = false;
};

}  // namespace retrodict::impl
