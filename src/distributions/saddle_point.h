#pragma once

// The usual forms of these densities subtract terms as large as k log k, and so lose all their
// digits by k = 1e15. Here each is its peak less a deviance, and no term is much larger than √k
// (Loader, Fast and accurate computation of binomial probabilities, 2000).

#include "distributions/distribution.h"

namespace retrodict::impl {

/// Whether it is a constant with an element at which the usual forms start to lose digits.
bool is_huge(Node count);

/// The count need not be whole.
Terms poisson_saddle_point(Node count, Node mean);

/// One of the two outcomes of a binomial trial.
struct TrialOutcome {
  Node count, log_probability;
};
/// `surplus` is the expected number of successes less their count.
Terms binomial_saddle_point(const TrialOutcome& success, const TrialOutcome& failure, Node surplus);

}  // namespace retrodict::impl
