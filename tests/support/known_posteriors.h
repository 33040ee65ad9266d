#pragma once

// Small problems whose evidence and first parameter's moments are known, for any sampler.

#include "support/problems.h"

namespace retrodict::impl {

struct KnownPosterior {
  std::string toml;  ///< its first parameter is x
  double log_evidence, mean, sd;
};

KnownPosterior correlated_gaussian();
KnownPosterior skewed_rate();
/// Two modes that no local move can cross, one twenty times narrower than the other.
KnownPosterior unequal_modes();
/// The density drops to zero at a place that the prior does not announce.
KnownPosterior hidden_wall();
KnownPosterior curved_ridge();
/// A narrow peak on a broad base with the same centre, in six dimensions.
KnownPosterior spike_on_slab();

/// Expects an unflagged result whose evidence and moments lie within their errors.
void expect_recovers(const KnownPosterior& known, const std::string& method,
                     const std::string& more_toml = "");

/// The root mean square, over seeds, of the log evidence's error over its reported error.
double evidence_rms_z(const KnownPosterior& known, const std::string& method, size_t seeds);

bool has_warning_code(const Result& result, std::string_view code);

}  // namespace retrodict::impl
