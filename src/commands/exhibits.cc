#include "commands/exhibits.h"

#include <algorithm>

#include "commands/draws.h"
#include "commands/fit_exhibits.h"
#include "output/findings.h"

namespace retrodict::impl {

Exhibits gather_exhibits(const Run& run) {
  constexpr size_t kPriorDraws = 256, kMostPriorValues = 200'000;
  const Result& result = run.result;
  const Random random = Random(result.seed).child("exhibits");
  Exhibits exhibits{std::vector<Matrix>(result.candidates.size()), result.selected.value_or(0)};
  if (result.candidates.empty()) return exhibits;

  Indices order = by_belief(result);
  order.resize(std::min(order.size(), kMostCandidatesDrawn));
  size_t values = 0;
  for (size_t index : order) {
    if (result.candidates[index].draws.values.empty() || values > kMostPriorValues) continue;
    const TargetPtr target = run.problem.candidates[index]->target();
    if (!target->traits().proper) continue;
    const size_t count = target->dimension() > 50 ? kPriorDraws / 2 : kPriorDraws;
    exhibits.priors[index] = prior_draws(*target, count, random.child(index));
    values += exhibits.priors[index].values().size();
  }
  exhibits.fits = fit_exhibits(run.problem, result, exhibits.fit_candidate, random.child("fits"));
  return exhibits;
}

}  // namespace retrodict::impl
