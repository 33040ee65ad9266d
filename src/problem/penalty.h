#pragma once

// [penalty] multiplies a prior by exp(−sum). A target's prior is that product as it stands; the
// constant that normalises it is the evidence of `penalised_prior`. All but the last function need
// the graph's mutex held.

#include "formula/graph.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// The sum of a candidate's [penalty] entries, or no node where none depends on a parameter.
Node read_penalty(Model& model);

/// Refuses a penalty that needs the ODE or the simulator.
void refuse_penalised_outputs(const Model& model);

/// The scalars whose sum is the penalty.
std::vector<Node> penalty_terms(const Model& model);

/// Those that may be infinite or undefined over a region, as far as the graph shows.
std::vector<Node> constraint_terms(const Model& model);

/// Equal for models that can share their runs. No model is run where a penalty rules a point out,
/// so that takes the same constraints as well as the same likelihood.
std::vector<Node> sharing_identity(const Model& model);

/// The parameters that the penalty depends on, and in turn those that their priors depend on.
std::vector<Node> penalised_parameters(const Model& model);

/// A candidate with those parameters alone and no data. Its posterior is the penalised prior, and
/// it counts its evaluations against `budget`.
CandidatePtr penalised_prior(const Candidate& candidate, std::shared_ptr<Budget> budget);

}  // namespace retrodict::impl
