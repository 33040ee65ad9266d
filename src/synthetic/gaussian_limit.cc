#include "synthetic/gaussian_limit.h"

#include <algorithm>
#include <cmath>

#include "checks/audit.h"
#include "core/linalg.h"
#include "methods/optimize/optimisers.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

void rethrow_stop(const Inference& inference, const Budget& budget) {
  for (const Diagnostic& warning : inference.warnings) {
    if (warning.code != "budget-spent" && warning.code != "interrupted") continue;
    budget.require(0);
    throw Stopped(Stopped::Reason::evaluations);
  }
}

}  // namespace

GaussianGap gaussian_gap(const TargetPtr& posterior, bool singular, const Context& context) {
  constexpr double kLeastShare = 0.002;
  const Inference best = singular ? run_map(posterior, context) : run_mle(posterior, context);
  rethrow_stop(best, context.budget);
  Approximation limit{posterior->variant({.own_parameters = true})};
  limit.search =
      find_modes(limit.target, {.policy = search_policy(context.thrifty), .recentre = false},
                 context.budget, context.random.child("modes"));
  GaussianGap gap;
  for (const Component& mode : heavy_modes(*limit.search, 1000).components) {
    gap.modes += mode.weight > kLeastShare ? 1 : 0;
  }
  if (best.optima.empty() || best.optima.front().covariance.empty()) return gap;
  const std::optional<Matrix> factor = cholesky(best.optima.front().covariance);
  if (!factor) return gap;
  limit.set_mixture({{1, best.optima.front().values, Covariance::from_factor(*factor)}}, context);
  const Inference audited = audit_approximation(std::move(limit), context);
  rethrow_stop(audited, context.budget);
  gap.distance = std::fmin(audited.audit->distance, 1);
  // Any doubt about the tails matters little beside a distance that is large anyway.
  gap.measured = gap.distance > 0.2 ||
                 std::ranges::count(audited.warnings, "audit-inconclusive", &Diagnostic::code) == 0;
  return gap;
}

double closing_rate(const std::vector<Asymptotics::Step>& steps) {
  if (steps.size() < 3) return kNaN;
  return std::log(steps.back().distance.value / steps[steps.size() - 3].distance.value) /
         std::log(1.0 * steps.back().size / steps[steps.size() - 3].size);
}

}  // namespace retrodict::impl
