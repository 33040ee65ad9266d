#pragma once

#include <algorithm>

#include "auto/planner.h"
#include "support/approximations.h"
#include "support/problems.h"

namespace retrodict::impl {

/// What the planner finds for each candidate under a given policy.
inline std::vector<Inference> planned(const std::string& toml, const Policy& policy = {},
                                      size_t most_evaluations = 2'000'000) {
  const MethodRun run(toml, "", 1, most_evaluations);
  return run_auto(problem_from(toml, {.budget = run.budget}).candidates, run.context, policy)
      .inferences;
}

/// The choices that were logged for one step, in order.
inline std::vector<std::string> choices(const Inference& inference, const std::string& step) {
  std::vector<std::string> made;
  for (const Decision& decision : inference.decisions) {
    if (decision.step == step) made.push_back(decision.choice);
  }
  return made;
}

inline Policy unreduced() { return {.reduction = {.integrates_linear = false}}; }

}  // namespace retrodict::impl
