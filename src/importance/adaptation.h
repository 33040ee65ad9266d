#pragma once

// Adaptive multiple importance sampling (Cornuet, Marin, Mira and Robert 2012): draw, weight all
// the draws so far as if they came from the mixture of their proposals, refit, and draw again.

#include "density/density_mixture.h"
#include "importance/weighted_sample.h"

namespace retrodict::impl {

class Adaptation;

/// What differs between those who adapt a proposal.
class ProposalFitter {
 public:
  virtual ~ProposalFitter() = default;
  virtual DensityPtr proposal() const = 0;
  /// How poor the latest round showed the proposal to be: by default, its inefficiency.
  virtual double loss(const Adaptation& state);
  virtual bool is_adequate(const Adaptation& state, double loss) const = 0;
  /// True if the new proposal will do with no further round.
  virtual bool refit(const Adaptation& state) = 0;
};

class Adaptation {
 public:
  struct Schedule {
    size_t round_size = 1000;
    double growth = 1;        ///< of the round size
    double least_gain = 0.8;  ///< a round whose loss is not below this times the best has stalled
    size_t patience = 2;      ///< stalled rounds in a row that are put up with
    size_t most_draws = std::numeric_limits<size_t>::max();
  };
  struct Round {
    DensityPtr proposal;
    WeightedSample draws;  ///< weighted against that proposal alone
  };
  enum class End { adequate, stalled, out_of_rounds, out_of_draws, no_weight };

  Adaptation(TargetPtr target, Schedule given, Budget& budget, Random random)
      : schedule(given), target_(std::move(target)), budget_(budget), random_(random) {}

  /// Adds rounds to those of earlier calls. Throws Stopped.
  End run(ProposalFitter& fitter, size_t most_rounds);

  Schedule schedule;
  const std::vector<Round>& rounds() const { return rounds_; }
  /// The draws of every round, by the balance heuristic (Veach and Guibas 1995).
  const WeightedSample& all() const { return all_; }
  /// As many of them as a fit needs; empty while every weight is 0.
  const WeightedSample& pilot() const { return pilot_; }
  /// The same for the posterior raised to a power.
  WeightedSample tempered_pilot(double power) const;
  /// n / ESS of the latest proposal: the worse of what its own round and the pilot say, since
  /// earlier rounds may have seen places that it missed.
  double inefficiency() const { return inefficiency_; }
  size_t stalled_rounds() const { return stalled_; }

 private:
  void draw_round(const DensityPtr& proposal, size_t count);
  WeightedSample thinned(const WeightedSample& draws) const;

  TargetPtr target_;
  Budget& budget_;
  Random random_;
  std::vector<Round> rounds_;
  WeightedSample all_, pilot_;
  double inefficiency_ = kInfinity;
  size_t stalled_ = 0;
};

}  // namespace retrodict::impl
