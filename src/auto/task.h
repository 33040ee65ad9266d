#pragma once

#include <fmt/core.h>

#include "auto/policy.h"
#include "importance/weighted_sample.h"
#include "modes/search.h"

namespace retrodict::impl {

/// One candidate on its way through the planner, with what each step has left for the next.
struct Task {
  size_t index = 0;  ///< among the candidates
  std::string name;
  TargetPtr target;      ///< reduced, where a reduction applies
  Context context;       ///< with its own random stream
  Random shared_random;  ///< the same for all the candidates with its likelihood
  Matrix starts;         ///< for its search, as parameters

  std::optional<Search> search;    ///< which may have moved `target` to other coordinates
  std::vector<Diagnostic> doubts;  ///< about lost modes, that nothing has settled
  WeightedSample pilot;            ///< in `target`'s coordinates

  Inference inference;             ///< the best answer so far
  std::vector<std::string> tried;  ///< routes
  bool finished = false;
  std::vector<Decision> decisions;

  template <class... Facts>
  void decide(std::string step, std::string choice, fmt::format_string<Facts...> reason,
              Facts&&... facts) {
    decisions.push_back(
        {std::move(step), std::move(choice), fmt::format(reason, std::forward<Facts>(facts)...)});
    context.budget.announce(decisions.back().line(name));
  }
};

}  // namespace retrodict::impl
