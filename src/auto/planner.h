#pragma once

#include "auto/policy.h"
#include "contract/findings.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// Applies the table [run.auto]. Throws InputError.
Policy with_options(Policy policy, const ConfigNode& options);

/// The default method: reduce each candidate's problem, solve it by the first route that serves,
/// then verify and lift the answer. See docs/auto.md. Where a reduction has a stand-in for a
/// candidate, it is put at that candidate's place in `stand_ins`.
Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context,
                  Policy policy, std::vector<CandidatePtr>* stand_ins = nullptr);

/// What the planner decides for one candidate before it runs the model.
Decision first_decision(const std::vector<CandidatePtr>& candidates, size_t k,
                        const Policy& policy);

}  // namespace retrodict::impl
