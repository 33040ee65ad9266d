#pragma once

// An annealed particle that goes on moving under the posterior keeps its weight, and gives a
// further draw for a few runs where a new particle would take a whole annealing. The particles stay
// independent of one another, so the scatter of their averages measures what the draws are worth.

#include "reductions/field/annealing.h"
#include "reductions/field/collector.h"

namespace retrodict::impl {

/// What convergence is judged by, with a row for each particle: the likelihood, Δ, and some
/// elements of the field and of its quantities.
Matrix watched_values(const Particles& particles, const Matrix& fields, const Matrix& quantities);

class ParticleChains {
 public:
  /// Each particle gives `length` draws. The reference must outlive it.
  ParticleChains(const Reference& reference, const AnnealingSchedule& schedule, size_t length);

  /// The moves between draws: about the time in which Δ forgets.
  static size_t stride(const AnnealingSchedule& schedule);

  /// Throws Stopped, and then leaves its effective size as it was.
  void run(Swarm& swarm, const Vector& weights, FieldCollector& collector);
  /// The least among the watched values.
  double ess() const;

 private:
  const Reference& reference_;
  size_t length_, stride_;
  double angle_;
  Vector weights_;
  Matrix means_, variances_;  ///< of the watched values along each chain
};

}  // namespace retrodict::impl
