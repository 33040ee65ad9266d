#pragma once

// What leave-one-out needs of a candidate. An observation is one element of an observed name that
// is not missing. They are numbered from 0, in the same order for every candidate.

#include "formula/graph.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Throws InputError for a likelihood that does not give the density of one observation.
void refuse_unless_pointwise(const Candidate& candidate);

/// What is left out at a time: an observation, or all those that have one label in a column.
class Folds {
 public:
  /// Throws InputError.
  Folds(const Candidate& candidate, const std::optional<std::string>& column);

  size_t size() const { return labels_.empty() ? owners_.size() : labels_.size(); }
  /// The fold of each observation.
  const Indices& owners() const { return owners_; }
  /// As in "y[3]", or "subject = A".
  std::string name(const Candidate& candidate, size_t fold) const;

 private:
  Indices owners_;
  std::vector<std::string> labels_;
};

/// log p(observation | parameters, all the other observations), for each. The caller holds the
/// graph's mutex.
Node conditional_terms(const Model& model);

/// Those that may be all that rules out some parameters, as the largest datum does for
/// uniform(0, a). No sample of the posterior shows what lies there. In rising order.
Indices bounding_observations(const Candidate& candidate);

/// An observed name that the likelihood also uses as an input, if there is one.
std::optional<std::string> observed_input(const Candidate& candidate);

/// Those terms, summed by their `owners`: a row for each of `count` from `first` on, and a column
/// for each point. It starts no simulator. Throws Stopped.
Matrix log_conditionals(const Candidate& candidate, const Indices& owners, const Matrix& parameters,
                        size_t first, size_t count, const Budget& limit);

/// The same candidate with that fold missing.
CandidatePtr leaving_out(const Candidate& candidate, const Folds& folds, size_t fold);

}  // namespace retrodict::impl
