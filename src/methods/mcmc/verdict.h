#pragma once

// Whether the chains can be believed.

#include "contract/inference.h"
#include "methods/mcmc/kernel.h"

namespace retrodict::impl::mcmc {

/// The worst diagnostics over the parameters and the log posterior.
struct Mixing {
  double rhat = kInfinity;
  double bulk_ess = 0, tail_ess = 0;
  std::string slowest;  ///< the quantity that is furthest from the targets
  /// How many times longer the chains must be to meet the targets; 1 or less once they do.
  double shortfall = kInfinity;
};
Mixing judge_mixing(const Matrix& parameters, const ChainDraws& draws,
                    const std::vector<std::string>& names, double ess);
Diagnostic mixing_warning(const Mixing& mixing, double ess);

/// True where there are enough divergences to hide a share of the posterior that matters.
bool too_divergent(const ChainCounts& counts);
/// A rough share of the posterior that lies where trajectories diverge, and so has no draws.
double mass_behind_divergences(const ChainCounts& counts, bool steps_were_shortened);
std::optional<Diagnostic> divergence_warning(const ChainCounts& counts);

/// Flags a mode that the search found heavy and that the chains have hardly entered.
std::optional<Diagnostic> neglected_mode_warning(const std::vector<Component>& modes,
                                                 const ChainDraws& draws);

}  // namespace retrodict::impl::mcmc
