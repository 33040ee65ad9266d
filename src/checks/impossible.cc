#include "checks/impossible.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {

std::optional<Diagnostic> judge_impossible(const Result& result, Findings& findings) {
  for (size_t k = 0; k < result.candidates.size(); ++k) {
    const CandidateResult& candidate = result.candidates[k];
    if (!std::isnan(candidate.log_evidence.value) || candidate.posterior_belief.value != 0 ||
        !candidate.posterior.empty())
      continue;
    for (Diagnostic& warning : findings.inferences[k].warnings)
      warning.flags = warning.flags && warning.code == "interrupted";
  }
  const bool everywhere = std::ranges::all_of(result.candidates, [](const CandidateResult& one) {
    return one.log_evidence.value == -kInfinity;
  });
  if (!everywhere) return std::nullopt;
  return flag("impossible-data");
}

}  // namespace retrodict::impl
