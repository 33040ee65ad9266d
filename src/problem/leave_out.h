#pragma once

// What leave-one-out needs of a candidate. An observation is one element of an observed name that
// is not missing. They are numbered from 0, in the same order for every candidate.

#include "problem/problem.h"

namespace retrodict::impl {

/// Throws InputError for a likelihood that does not give the density of one observation.
void refuse_unless_pointwise(const Candidate& candidate);

size_t observation_count(const Candidate& candidate);
/// As in "y[3]".
std::string observation_name(const Candidate& candidate, size_t observation);

/// Those that may be all that rules out some parameters, as the largest datum does for
/// uniform(0, a). No sample of the posterior shows what lies there. In rising order.
Indices bounding_observations(const Candidate& candidate);

/// An observed name that the likelihood also uses as an input, if there is one.
std::optional<std::string> observed_input(const Candidate& candidate);

/// log p(observation | parameters, all the other observations): a row for each of `count` from
/// `first` on, and a column for each point. It starts no simulator. Throws Stopped.
Matrix log_conditionals(const Candidate& candidate, const Matrix& parameters, size_t first,
                        size_t count, const Budget& limit);

/// The same candidate with that observation missing.
CandidatePtr leaving_out(const Candidate& candidate, size_t observation);

}  // namespace retrodict::impl
