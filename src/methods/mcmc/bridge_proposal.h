#pragma once

// Proposals for bridge sampling, fitted to the chains' history. They serve only for later draws.

#include "methods/mcmc/bridge.h"
#include "methods/mcmc/chain_set.h"

namespace retrodict::impl::mcmc {

/// Beyond this a mixture cannot follow the skew, which adds up over the coordinates.
inline constexpr size_t kMostMixtureDimension = 30;

/// The charts as they are; or in many dimensions, the product of the marginals in their frame.
std::shared_ptr<const Density> first_proposal(const ChainSet& chains);

/// The same with the charts fitted anew; or in few dimensions, a mixture fitted to half of the
/// chains, where that explains the other half better.
std::shared_ptr<const Density> improved_proposal(const ChainSet& chains, const ChainDraws& draws,
                                                 double ess, Metric metric, Random random);

/// A bridge over what `integral` leaves. The first half of each chain fits its proposal, and it
/// holds the second. Throws Stopped.
Bridge integrating_bridge(const Target& target, std::shared_ptr<const LinearIntegral> integral,
                          const ChainDraws& draws, double ess, Random random);

}  // namespace retrodict::impl::mcmc
