#pragma once

#include "core/matrix.h"

namespace retrodict::impl {

/// Rank-normalised split R-hat and effective sample sizes, as defined by Vehtari, Gelman,
/// Simpson, Carpenter and Bürkner (2021). NaN for a constant, for values with a NaN among them,
/// and for chains of fewer than four draws.
struct ChainDiagnostics {
  double rhat = kNaN;
  double bulk_ess = kNaN;
  double tail_ess = kNaN;
  double mcse = kNaN;  ///< of the mean
};

/// `values` holds `chains` chains of equal length, one after another.
ChainDiagnostics diagnose_chains(std::span<const double> values, size_t chains);

/// The effective sample size of the mean alone, which needs no sort. NaN where the chains have
/// fewer than four draws each.
double mean_effective_size(std::span<const double> values, size_t chains);

}  // namespace retrodict::impl
