#pragma once

// The two ways uphill. Each asks for one point at a time, so that many local runs share a batch.

#include "optimize/scaled_objective.h"

namespace retrodict::impl {

class Stepper {
 public:
  enum class Status {
    climbing,
    arrived,  ///< the gain that is left is below the tolerance
    stuck     ///< its model of the objective gives no more
  };
  virtual ~Stepper() = default;
  virtual Status status() const = 0;
  /// The highest point accepted so far.
  virtual const Probe& here() const = 0;
  /// The gain that its model expects between here and the top.
  virtual double gain_left() const = 0;
  /// While climbing: the next point to try, and then what was found there.
  virtual ProbeRequest ask() const = 0;
  virtual void tell(Probe probe) = 0;
  /// The lower Cholesky factor of a rough curvature here; empty where it knows none.
  virtual Matrix precision_factor() const = 0;
  /// Without that, a rough width of the peak.
  virtual double width() const { return 1; }
};

/// Levenberg-Marquardt steps on the Fisher information, in a trust region. `start` has a slope
/// and information.
std::unique_ptr<Stepper> levenberg_marquardt(Probe start, double radius, double tolerance);

/// Limited-memory BFGS with a weak Wolfe search, which also makes headway along kinks.
/// `precision_factor` preconditions it, and may be empty.
std::unique_ptr<Stepper> lbfgs(Probe start, Matrix precision_factor, double tolerance);

/// A climb with no more than this to gain is at its top for every statistical purpose.
inline constexpr double kNegligibleGain = 1e-3;
/// A few steps in a row that gain less than this, or than the tolerance, end a climb.
inline constexpr double kIdleGain = 1e-6;

}  // namespace retrodict::impl
