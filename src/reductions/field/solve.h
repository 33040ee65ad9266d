#pragma once

// Candidates that have a field (docs/fields.md).

#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// `run` is the table [run].
FieldRule field_rule(const std::string& method, bool loo, const ConfigNode& run);

bool has_field(const Candidate& candidate);
/// What `auto` will do with its field.
Decision field_decision(const Candidate& candidate);

/// Runs a method on a candidate's own target, which is that of its other parameters.
using ThetaSolver = std::function<Inference(const CandidatePtr&, const Context&)>;

/// It does not throw Stopped. Throws InputError where the method cannot take such a field.
std::vector<Inference> solve_fields(const std::vector<CandidatePtr>& candidates,
                                    const std::string& method, const Context& context,
                                    const ThetaSolver& solver);

}  // namespace retrodict::impl
