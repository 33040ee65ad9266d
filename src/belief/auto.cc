#include "belief/auto.h"

#include "methods/transport/importance.h"

namespace retrodict::impl {

Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context) {
  Findings findings(candidates.size());
  for (size_t k = 0; k < candidates.size(); ++k) {
    findings.inferences[k] = run_importance(candidates[k]->target(), context);
  }
  return findings;
}

}  // namespace retrodict::impl
