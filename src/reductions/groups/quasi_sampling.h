#pragma once

// Importance sampling of the shared parameters at scrambled Sobol points, with several draws of the
// effects at each. Independent scramblings give the errors, and the effective sample size: that of
// independent draws which would fix each parameter's 5%, 50% and 95% points as well.

#include "contract/inference.h"
#include "reductions/groups/axis_proposal.h"
#include "reductions/groups/marginal_target.h"

namespace retrodict::impl::groups {

/// A posterior whose sample has the shared parameters' rows, and then the effects'.
struct JointAnswer {
  Inference inference;
  double failed_share = 0;  ///< the posterior mean of Integral's
};

/// Nothing if the proposal turns out too poor, and then `verdict` says why. Throws Stopped only
/// before it has any draws.
std::optional<JointAnswer> sample_quasi_randomly(const MarginalTarget& target,
                                                 const AxisProposal& proposal, size_t effects,
                                                 const Context& context, std::string& verdict);

}  // namespace retrodict::impl::groups
