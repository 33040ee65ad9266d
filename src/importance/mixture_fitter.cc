#include "importance/mixture_fitter.h"

#include <cmath>

#include "core/linalg.h"
#include "density/fit_flow.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {

bool MixtureFitter::is_adequate(const Adaptation& state, double loss) const {
  // An evidence that is still rising means that each proposal reaches mass that the last missed.
  const WeightedSample& latest = state.rounds().back().draws;
  const double error = std::sqrt(std::max(loss - 1, 0.0) / latest.size());
  return loss < adequate_ && !(latest.log_evidence() - last_log_evidence_ > 2 * error);
}

bool MixtureFitter::refit(const Adaptation& state) {
  constexpr size_t kMostComponents = 12;
  constexpr double kLeastEssShare = 0.15;  // of a round: weights are flattened to keep as many
  constexpr double kTailPower = 0.25;      // this root of the posterior reaches into its tails
  constexpr double kTailShare = 0.3;       // of each fit, for a Student t
  constexpr double kDefensiveShare = 0.5, kTemperedShare = 0.35;  // against 1 for each other part
  last_log_evidence_ = state.rounds().back().draws.log_evidence();
  Random random = random_.child(state.rounds().size());
  const double least_ess = kLeastEssShare * state.rounds().back().draws.size();
  const auto fitted = [&](const WeightedSample& pilot, const Vector& weights) {
    const Mixture fit =
        fit_mixture(pilot.points, weights, effective_size(weights), kMostComponents, random);
    return std::make_shared<Mixture>(fit.components(), kTailShare);
  };
  const WeightedSample& all = state.all();
  const WeightedSample& pilot = state.pilot().size() < least_ess ? all : state.pilot();
  const Vector weights = flattened_weights(pilot.log_weights, least_ess);
  const WeightedSample tempered = state.tempered_pilot(kTailPower);
  auto mixture = std::make_shared<DensityMixture>();
  mixture->add(kDefensiveShare, defensive_).add(1, fitted(pilot, weights));
  mixture->add(kTemperedShare,
               fitted(tempered, flattened_weights(tempered.log_weights, least_ess)));
  if (all.points.rows() <= kMostFlowDimensions) {
    // A mixture ends where the draws do; a quadratic map follows a ridge beyond them.
    const Flow curved = fit_flow(pilot.points, weights, {}, {.steps = 0}, random);
    mixture->add(1, std::make_shared<Flow>(curved.with_tails(kTailShare)));
  }
  proposal_ = std::move(mixture);
  return false;
}

}  // namespace retrodict::impl
