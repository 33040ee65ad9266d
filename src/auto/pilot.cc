#include "auto/pilot.h"

#include <algorithm>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {

Pilot make_pilot(const Matrix& points, const Vector& log_likelihood, const Vector& log_prior,
                 const Vector& log_weights, size_t most, Random random) {
  constexpr double kNegligible = 1e-30;
  const Vector all = normalised_weights(log_weights);
  Pilot pilot{.log_evidence = log_sum_exp(log_weights), .ess = effective_size(all)};
  Indices kept;
  for (size_t p = 0; p < all.size(); ++p) {
    if (all[p] > kNegligible) kept.push_back(p);
  }
  pilot.weights = pick(all, kept);
  if (kept.size() > most) {
    kept.clear();
    pilot.weights.clear();
    for (const size_t p : resample(all, most, random)) {
      if (kept.empty() || kept.back() != p) {
        kept.push_back(p);
        pilot.weights.push_back(0);
      }
      pilot.weights.back() += 1.0 / most;
    }
    pilot.ess = std::min(pilot.ess, effective_size(pilot.weights));
  }
  pilot.points = points.columns(kept);
  pilot.log_likelihood = pick(log_likelihood, kept);
  pilot.log_posterior =
      pilot.log_likelihood + pick(log_prior, kept) - Vector(kept.size(), pilot.log_evidence);
  return pilot;
}

}  // namespace retrodict::impl
