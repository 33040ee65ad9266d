#pragma once

// Hamiltonian moves for q e^{βΔ}, with q's precision for the mass. Under q alone they are a
// rotation, which is exact, so only Δ limits the step and the grid does not (Beskos, Pinski,
// Sanz-Serna and Stuart 2011). Without forces they are pCN.

#include "reductions/field/reference.h"

namespace retrodict::impl {

struct Trajectory {
  Particles particles;
  Matrix velocities;
  Vector energies;  ///< each particle's gain in energy so far
};

/// One step of leapfrog: half a kick, a rotation by that particle's angle, half a kick. Throws
/// Stopped.
Trajectory leapfrog(const Reference& reference, Trajectory from, double beta, const Vector& angles);

/// Particles that start as draws from the reference, and move with velocities that they partly keep
/// from step to step (Horowitz 1991).
class Swarm {
 public:
  /// Throws Stopped, as `move` does.
  Swarm(const Reference& reference, size_t count, bool forces, const Random& random);

  const Particles& particles() const { return state_.particles; }
  /// One step, accepted or refused. Gives the mean probability of acceptance.
  double move(double beta, double angle);
  void resample(const Indices& chosen);

 private:
  const Reference& reference_;
  Random random_;
  size_t moves_ = 0;
  Trajectory state_;
};

/// The moves in which Δ forgets its value: they are ballistic with forces, and diffusive without.
inline double steps_to_forget(double angle, bool forces) {
  return forces ? 2 / angle : 8 / (angle * angle);
}

/// The angle to try next, given how well the last did.
double adapted_angle(double angle, double acceptance, bool forces);

}  // namespace retrodict::impl
