#include "reductions/emulator/reduction.h"
#include "reductions/groups/reduction.h"
#include "reductions/linear/linear.h"

namespace retrodict::impl {

const std::vector<const Reduction*>& reductions() {
  static const std::vector<const Reduction*> kReductions{&groups_reduction(), &emulator_reduction(),
                                                         &linear_reduction()};
  return kReductions;
}

TargetPtr reduced_target(const Candidate& candidate, const ReductionPolicy& policy) {
  for (const Reduction* reduction : reductions()) {
    if (!reduction->consider(candidate, 1, policy).suits) continue;
    if (TargetPtr marginal = reduction->marginal(candidate)) return marginal;
  }
  return candidate.target();
}

}  // namespace retrodict::impl
