#pragma once

#include "core/matrix.h"

namespace retrodict::impl {

/// Rank-normalised split R-hat and effective sample sizes, as defined by Vehtari, Gelman,
/// Simpson, Carpenter and Bürkner (2021). NaN for a constant.
struct ChainDiagnostics {
  double rhat = kNaN;
  double bulk_ess = kNaN;
  double tail_ess = kNaN;
  double mcse = kNaN;  ///< of the mean
};

/// `values` holds `chains` chains of equal length, one after another.
ChainDiagnostics diagnose_chains(std::span<const double> values, size_t chains);

}  // namespace retrodict::impl
