#pragma once

// A candidate's proposal is a mixture of the densities that its builders offer, with the shares
// that minimise the variance of the weights. To add a builder, write its file and name it in
// builders.cc.

#include "auto/task.h"
#include "density/mixture.h"
#include "importance/adaptation.h"
#include "importance/stopping_rule.h"

namespace retrodict::impl {

/// What the builders see, and what they tell each other.
struct ProposalState {
  Task& task;
  const Policy& policy;
  Random random;
  const Adaptation* adaptation = nullptr;  ///< null for a follower, which has a pilot alone

  std::vector<Component> modes;     ///< the Laplace fits with mass
  DensityPtr proposal;              ///< null while there is nothing to draw from
  double inefficiency = kInfinity;  ///< of that proposal, as last measured or foreseen
  size_t refits = 0;
  bool laplace_fits = false;     ///< the first proposal needed no refit
  double misfit = kInfinity;     ///< the least of any fit to the log density
  std::vector<Component> seeds;  ///< for the Gaussian mixture to take in at its next refit
  bool was_tempered = false;
  bool has_trained_flow = false;
  double trained_share = 0;

  // Set before each refit.
  Vector weights;           ///< of the pilot, flattened for a fit
  Vector neglect;           ///< weight × posterior / proposal, normalised: what spoils an estimate
  WeightedSample tempered;  ///< a pilot for posterior^power; empty where none is needed
  double power = 1;

  const Target& target() const { return *task.target; }
  size_t dimension() const { return task.target->dimension(); }
  bool has_fair_fit() const { return misfit < policy.fair_misfit; }
  bool will_do() const;
  bool can_temper() const;
  void start_from(std::vector<Component> laplace_fits);
  /// Gives a new density this share of the next round.
  void lean_on(DensityPtr density, double share);
};

struct ProposalPart {
  /// A fit, with that share of it a Student t; the share is chosen with the others.
  std::function<DensityPtr(double tail_share)> fit;
  DensityPtr defensive;  ///< or else a density that stays as it is
  double least_share = 0;
  bool is_trained = false;
};

class ProposalBuilder {
 public:
  virtual ~ProposalBuilder() = default;
  /// After a round, with no model runs.
  virtual void refit(ProposalState& /*state*/) {}
  virtual std::vector<ProposalPart> parts(const ProposalState& state) const = 0;
  /// Reaches out to a point that the proposal has been found to neglect.
  virtual void reach_for(const Vector& /*point*/, ProposalState& /*state*/) {}

  // For a builder that spends model runs of its own, once the rounds have done what they can.
  virtual std::string name() const { return ""; }
  /// Why it should run now; empty if it should not.
  virtual std::string wanted(const ProposalState& /*state*/) const { return ""; }
  /// Gives the most rounds that should follow. Throws Stopped.
  virtual size_t build(ProposalState& /*state*/) { return 0; }
  /// May lower or raise the doubts about the final proposal, from what it has seen.
  virtual void judge(ProposalState& /*state*/) const {}
};

using Builders = std::vector<std::unique_ptr<ProposalBuilder>>;
Builders proposal_builders(const ProposalState& state);

std::unique_ptr<ProposalBuilder> triangular_map_builder();
std::unique_ptr<ProposalBuilder> gaussian_mixture_builder(const ProposalState& state);
std::unique_ptr<ProposalBuilder> tempered_mixture_builder();
std::unique_ptr<ProposalBuilder> quadratic_map_builder();
std::unique_ptr<ProposalBuilder> defensive_builder(const ProposalState& state);
std::unique_ptr<ProposalBuilder> profile_builder();
std::unique_ptr<ProposalBuilder> trained_flow_builder();
std::unique_ptr<ProposalBuilder> particle_builder();

/// The first proposal, with no draws to go by.
void mix_evenly(const Builders& builders, ProposalState& state);
/// Refits every part to the task's pilot, and sets the proposal and its foreseen inefficiency.
void refit_and_mix(const Builders& builders, ProposalState& state);

inline double gaussian_unknowns(size_t dimension) { return 1 + dimension * (dimension + 3) / 2.0; }

/// A pilot's weights for a fit, flattened to be worth `least_ess`, and its neglect by `proposal`.
std::pair<Vector, Vector> fitting_weights(const WeightedSample& pilot, const Density* proposal,
                                          double least_ess);

/// Adds components where the neglect is greatest, then runs EM.
Mixture grown_mixture(const Mixture& mixture, const Matrix& points, const Vector& weights,
                      Vector neglect, const ProposalState& state);

/// The log-likelihood, for each draw, that a map would gain by following bends, and funnels.
struct Curvature {
  double bends, funnels;
};
Curvature curvature_of(const ProposalState& state);

}  // namespace retrodict::impl
