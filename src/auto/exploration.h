#pragma once

#include "auto/proposals/builder.h"

namespace retrodict::impl {

/// Explores one candidate's posterior with model runs of its own, until it has a proposal that will
/// do or finds that it cannot get one. It keeps the task's search, doubts and pilot up to date.
class Exploration : public ProposalFitter {
 public:
  /// Begins with the search for modes. It may spend one of `budget_parts` of what is left. This and
  /// both ways to adapt throw Stopped.
  Exploration(Task& task, const Policy& policy, size_t budget_parts);

  /// Draws and refits, then calls on the costly builders that are wanted.
  void adapt();
  /// Again with more draws, after measuring has found a neglected point, which may be empty.
  void adapt_again(const Vector& parameters);

  /// Whether importance sampling from the proposal is the way to go.
  bool succeeded();
  DensityPtr proposal() const override { return state_.proposal; }
  const ProposalState& state() const { return state_; }
  const std::vector<Adaptation::Round>& rounds() const { return adaptation_.rounds(); }
  std::string route() const;

 private:
  double loss(const Adaptation& adaptation) override;
  bool is_adequate(const Adaptation& adaptation, double inefficiency) const override;
  bool refit(const Adaptation& adaptation) override;

  bool is_beyond_refitting(double inefficiency) const;
  void start_from_modes();
  void run_rounds(size_t most_rounds);
  void doubt_starved_modes();
  void repair();

  Task& task_;
  const Policy& policy_;
  StoppingRule rule_;
  ProposalState state_;
  Builders builders_;
  Adaptation adaptation_;
};

/// A proposal from a follower's pilot alone, at no cost in model runs.
DensityPtr proposal_for_pilot(Task& task, const Policy& policy, const Random& random);

}  // namespace retrodict::impl
