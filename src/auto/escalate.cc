#include "auto/escalate.h"

#include <cmath>

#include "methods/mcmc/chain_methods.h"
#include "methods/transport/smc.h"

namespace retrodict::impl {

Inference from_pilot(const Target& target, const Pilot& pilot) {
  Inference inference{.route = "importance"};
  if (pilot.empty()) return inference;
  inference.sample = {target.to_parameters(pilot.points).points, pilot.weights,
                      pilot.log_likelihood};
  inference.ess = pilot.ess;
  if (target.traits().proper)
    inference.log_evidence = {pilot.log_evidence, 1 / std::sqrt(pilot.ess)};
  return inference;
}

Inference escalate(const Explorer& explorer, Context context) {
  constexpr size_t kMostChainModes = 16;
  if (explorer.pilot().empty() && explorer.search().modes.empty())
    return {.warnings = explorer.doubts()};
  const TargetTraits& traits = explorer.target()->traits();
  context.options = {};
  if (traits.proper) context.tolerance = context.tolerance.value_or(kDefaultTolerance);
  const bool few_modes =
      explorer.doubts().empty() && explorer.heavy_mode_count() <= kMostChainModes;
  const bool chains_first = !traits.proper || (traits.exact_gradient && few_modes);
  const auto attempt = [&](bool chains) {
    Inference inference;
    try {
      inference =
          chains ? run_nuts_from(explorer.search(), context) : run_smc(explorer.target(), context);
    } catch (const Stopped& stop) {
      inference.warnings.push_back(stopped_flag(stop));
    }
    inference.route = !chains ? "smc" : inference.log_evidence ? "nuts + bridge" : "nuts";
    return inference;
  };
  Inference first = attempt(chains_first);
  if (first.flagged() && traits.proper && (chains_first || traits.exact_gradient) &&
      context.budget.remaining() > context.budget.spent()) {
    Inference second = attempt(!chains_first);
    if (!second.flagged()) return second;
  }
  if (first.sample.parameters.cols() > 0) return first;
  Inference rough = from_pilot(*explorer.target(), explorer.pilot());
  rough.warnings = std::move(first.warnings);
  return rough;
}

}  // namespace retrodict::impl
