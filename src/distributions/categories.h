#pragma once

// Laws of observations that fall into categories. An argument has a row for each observation, or
// one for them all. Probabilities are normalised.

#include "distributions/distribution.h"
#include "distributions/rows.h"

namespace retrodict::impl {

/// From 1 to the width.
Distribution categorical(const RowVectors& probabilities);

/// From 1 to the width + 1, with P(y ≤ k) = inv_logit(cuts[k] − eta).
Distribution ordered_logistic(Node eta, const RowVectors& cuts);

/// Rows of counts, given their sums. There is a row of probabilities for each.
Distribution multinomial(const RowVectors& probabilities, Node totals);

}  // namespace retrodict::impl
