#pragma once

#include "problem/model.h"

namespace retrodict::impl {

/// An upper bound on the log-likelihood over the whole support of the prior: −∞ where the data are
/// seen to be impossible, and +∞ where nothing is known. The caller holds the graph's mutex.
double most_log_likelihood(const Model& model);

}  // namespace retrodict::impl
