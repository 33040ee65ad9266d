#pragma once

#include "problem/problem.h"

namespace retrodict::impl {

struct Tuning {
  CandidatePtr candidate;  ///< with its tunables at their best
  std::vector<CandidateResult::Profile> profiles;
  std::vector<Diagnostic> warnings;
};

/// Type-II maximum likelihood: rough evidences across each range, then a climb on reweightings of
/// a posterior sample, which is drawn afresh whenever the climb leaves it. A cheap model is then
/// scanned finely for a higher peak. The evidence at the result is for the caller to measure, with
/// other draws.
Tuning tune(const CandidatePtr& candidate, const Context& context);

}  // namespace retrodict::impl
