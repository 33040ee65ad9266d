#pragma once

#include "belief/auto/tally.h"

namespace retrodict::impl {

/// A frozen mixture of proposals, for some candidates.
struct Plan {
  std::vector<Proposal> sources;
  Vector shares;
  std::vector<TargetPtr> candidates;
  Vector costs;  ///< foreseen: the draws that each candidate's effective draw takes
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
void measure(const Plan& plan, const Context& context, bool last_try, Measurement& measurement);

/// Whether the largest weights leave the error bar in doubt.
bool has_heavy_tail(const Tally& tally, size_t k, const Goal& goal, const Context& context);

}  // namespace retrodict::impl
