#pragma once

// From samples to the figures and draws of a result.

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Quantities at the points of a sample, and their summaries.
struct Summarised {
  Matrix values;
  Vector weights;  ///< never empty, unless there are no points
  std::vector<Quantity> quantities;
  Matrix resampled;  ///< equally weighted draws of the quantities beyond the rows of `values`
};

/// `sample` gives the weights and the kind; `ess` is the sample's worth, where that is less than
/// its weights would say.
Summarised summarise(NamedRows rows, const Sample& sample, std::optional<double> ess = {});

/// Each name over the candidates that have it, weighted by their beliefs. These are logarithms,
/// since all the holders of a name may have beliefs that underflow.
std::vector<Quantity> average_by_belief(const std::vector<Summarised>& parts,
                                        const Vector& log_beliefs, const Findings& findings);

/// The points of a sample that serve as its equally weighted draws, chain after chain.
Indices choose_draws(const Sample& sample, size_t wanted, size_t& chains, Random random);

}  // namespace retrodict::impl
