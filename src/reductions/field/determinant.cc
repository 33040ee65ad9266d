#include "reductions/field/determinant.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {

void refine_determinant(const Conditional& fit, const Context& context, Inference& inference) {
  if (!inference.log_evidence) return;
  // A sampled evidence has used up nearly all of the tolerance, and this adds a few percent to it.
  constexpr double kLeastShare = 0.3;
  const double tolerance = context.tolerance.value_or(kDefaultTolerance);
  auto& [value, error] = *inference.log_evidence;
  const double room = std::sqrt(
      std::max(tolerance * tolerance - error * error, std::pow(kLeastShare * tolerance, 2)));
  const auto refined = fit.refine(room, context.budget, context.random.child("determinant"));
  value += refined.change;
  error = std::hypot(error, refined.error);
  if (refined.error <= tolerance) return;
  try {
    context.budget.require(0);
    inference.warnings.push_back(flag("field-determinant", {{"error", refined.error}}));
  } catch (const Stopped& stop) {
    inference.warnings.push_back(stopped_flag(stop));
  }
}

}  // namespace retrodict::impl
