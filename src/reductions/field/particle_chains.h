#pragma once

// An annealed particle that goes on moving under the posterior keeps its weight, and gives a
// further draw for a few runs where a new particle would take a whole annealing. The particles stay
// independent of one another, so the scatter of their averages measures what the draws are worth.

#include "reductions/field/annealing.h"
#include "reductions/field/collector.h"

namespace retrodict::impl {

/// What an effective size is judged by, with a row for each particle: the likelihood, and some
/// elements of the field and of its quantities.
Matrix watched_values(const Particles& particles, const Matrix& fields, const Matrix& quantities);

class ParticleChains {
 public:
  /// The reference and the collector must outlive it.
  ParticleChains(const Reference& reference, const AnnealingSchedule& schedule,
                 FieldCollector& collector);

  /// Takes a draw from each particle, and keeps them for more while there is room.
  void add(Swarm swarm, const Vector& weights);
  /// The runs that `move_on` takes.
  size_t runs_to_move_on() const { return stride_ * moving_; }
  /// Whether that gives draws more cheaply than annealing does.
  bool moves_cheaply() const { return stride_ < steps_; }
  /// Takes a further draw from each particle that was kept. Throws Stopped.
  void move_on();
  /// The least among the watched values.
  double ess() const;

 private:
  struct Chains {
    std::optional<Swarm> swarm;
    Vector weights;
    size_t length = 0;
    Matrix means, squares;  ///< of the watched values along each chain; the second about the first
  };
  void collect(Chains& chains);

  const Reference& reference_;
  FieldCollector& collector_;
  size_t steps_, stride_;  ///< the second between draws: about the time in which Δ forgets
  double angle_;
  size_t moving_ = 0;
  std::vector<Chains> all_;
};

}  // namespace retrodict::impl
