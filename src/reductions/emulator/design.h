#pragma once

// Where the next round's runs go.

#include "reductions/emulator/search.h"
#include "reductions/emulator/verification.h"

namespace retrodict::impl {

/// From the Laplace fits of the search's modes, before there is an emulator. None of them verify.
Design first_design(const SharedSearch& search, size_t count, const EmulatorPolicy& policy,
                    Random random);

/// A candidate that has not met its targets, with its answer on the emulator.
struct Claimant {
  const Candidate* candidate;
  const Inference* inference;
  const Verified* verified;
  double shortfall;  ///< how many times too large the variance of its error is
};

/// Draws from the claimants' posteriors, tilted towards their tails, where an emulator errs most.
/// A few more go where it has not been tested.
Design next_design(std::vector<Claimant> claimants, const Emulator& emulator, size_t count,
                   const EmulatorPolicy& policy, Random random);

}  // namespace retrodict::impl
