#pragma once

// Many Metropolis chains that step together, so that each step is one batch of model runs.

#include "contract/target.h"
#include "density/flow.h"

namespace retrodict::impl::population {

/// Points with their densities. Where they are a history, they run through the walkers, then time.
struct States {
  Matrix points;
  Vector log_likelihood, log_prior;

  /// Runs the model. Throws Stopped.
  static States at(const Target& target, Matrix points);
  static States joined(const std::vector<States>& parts);
  size_t size() const { return log_prior.size(); }
  States select(const Indices& indices) const;
};

/// What the moves take their shapes from. While it stays the same, each walker is a Markov chain
/// and is independent of the others.
struct Guide {
  Mixture fit;        ///< in the flow's base coordinates, if there is one
  Matrix archive;     ///< earlier states
  bool jumps = true;  ///< false: no walker is offered a fresh draw from the fit
  std::optional<Flow> flow;

  /// The fit as a density of the points, with that share of heavy tails.
  std::shared_ptr<const Density> density(double tail_share) const;
};

class Walkers {
 public:
  Walkers(const Target& target, States start, Random random);

  /// One step of each walker, for prior × likelihood^power. Gives their mean squared jump, as a
  /// share of that between independent draws. Throws Stopped.
  double sweep(const Guide& guide, double power);
  /// Favours the moves that have gone furthest since the last call.
  void retune();

  /// To the same posterior in another form. Throws Stopped.
  void move_to(const Target& target) {
    target_ = &target;
    states = States::at(target, states.points);
  }

  States states;

 private:
  Matrix proposals(const Guide& guide, const Indices& moves);

  const Target* target_;
  Random random_;
  Vector shares_, distances_, tries_;  ///< by move
};

}  // namespace retrodict::impl::population
