#pragma once

#include "auto/offer.h"
#include "auto/tally.h"

namespace retrodict::impl {

/// Frozen proposals for some candidates, and the share of the next draws that each gives.
struct Plan {
  std::vector<Proposal> sources;
  Vector shares;
  std::vector<TargetPtr> candidates;
  Vector costs;               ///< foreseen: the draws that each candidate's effective draw takes
  std::vector<Offer> offers;  ///< for each candidate; empty where there is nothing to choose

  /// Chooses the shares, given the effective draws that each candidate still needs.
  void aim(Vector needs);
};

struct Measurement {
  Tally tally;
  std::optional<Stopped> stopped;
  bool out_of_reach = false;
  /// Candidates whose weights turned out far worse than foreseen, which ended it early.
  Indices troubled;
  size_t drawn = 0;
};

/// Adds fresh draws until every candidate meets the goal. Unless it is the `last_try`, it gives up
/// once fitting a proposal again looks cheaper or safer than going on.
void measure(Plan& plan, const Context& context, bool last_try, Measurement& measurement);

/// Whether the largest weights leave the error bar in doubt.
bool has_heavy_tail(const Tally& tally, size_t k, const Goal& goal, const Context& context);

}  // namespace retrodict::impl
