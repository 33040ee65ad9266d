#pragma once

// The vectors that a result holds whole.

#include "problem/model.h"
#include "selection/summaries.h"

namespace retrodict::impl {

/// The model's parameters, fixed values and derived values that are too long to list, from their
/// elements in `summarised`. `draws` holds equally weighted draws of its first rows.
std::vector<VectorSummary> gather_long_vectors(const Model& model, const Summarised& summarised,
                                               const Matrix& draws);

/// Each vector over the candidates that have it in one shape, weighted by their beliefs. The
/// averages have no draws.
std::vector<VectorSummary> average_vectors(const std::vector<CandidateResult>& candidates,
                                           const Vector& log_beliefs);

}  // namespace retrodict::impl
