#pragma once

// The beta-binomial's tails and quantiles, which have no closed form and are summed.

#include "distributions/distribution.h"

namespace retrodict::impl {

/// For whole counts from 0 to trials − 1. NaN beyond 2²⁵ trials.
Tails beta_binomial_tails(Node count, Node trials, Node a, Node b);
Node beta_binomial_quantile(const Tails& p, Node trials, Node a, Node b);

}  // namespace retrodict::impl
