#include "methods/transport/grid.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "methods/transport/lattice.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

using namespace transport;

constexpr double kNodesPerRefinement = 4;
constexpr double kTruncationError = 1e-6;  // of ending the lattices where they grow faint
constexpr size_t kMostRefinements = 30;

/// Refines until the rule agrees with the one before and with the coarser rules inside it, and its
/// weight is spread over enough nodes to give quantiles. Each rule in turn is put in `inference`.
void refine_grid(const Target& target, const std::vector<Component>& modes, const Context& context,
                 Inference& inference) {
  const double tolerance =
      std::max(context.tolerance.value_or(kDefaultTolerance), 2 * kTruncationError);
  const double root = 1.0 / target.dimension();
  // A Gaussian's weight lies on (2√π / spacing)ᵈ nodes, so the second rule should be the last.
  double spacing = std::min(3.2 * std::pow(context.ess / kNodesPerRefinement, -root), 1.0);
  double before = kInfinity;
  double error = kNaN;
  double ess = 0;
  for (size_t level = 0; level < kMostRefinements; ++level) {
    const Quadrature rule =
        integrate_on_lattices(target, modes, spacing, context.random.child(level));
    if (!rule.complete) break;
    spacing *= std::pow(kNodesPerRefinement, -root);
    if (rule.log_weights.empty()) continue;

    const double log_total = log_sum_exp(rule.log_weights);
    const double change = std::abs(log_total - std::exchange(before, log_total));
    error = std::max({rule.coarse_spread, level > 0 ? change : 0, kTruncationError});
    inference.sample = {target.to_parameters(rule.points).points,
                        normalised_weights(rule.log_weights), rule.log_likelihood,
                        Sample::Kind::quadrature};
    if (target.traits().proper) inference.log_evidence = {log_total, error};
    inference.diagnostics = {{"nodes", rule.points.cols()}, {"refinements", level}};
    ess = effective_size(inference.sample.weights);
    context.budget.report("refining", tolerance / error);
    if (rule.edge_share > 1e-4) {
      inference.warnings.push_back(flag("posterior-does-not-decay"));
      return;
    }
    if (level > 0 && error <= tolerance && ess >= context.ess) return;
  }
  inference.warnings.push_back(out_of_reach_flag(error, ess));
}

}  // namespace

Inference run_grid(const TargetPtr& target, const Context& context) {
  context.options.allow_only({});
  if (target->dimension() > kMostLatticeDimension) {
    throw InputError(
        fmt::format("grid takes at most {} parameters, and this problem has {}; use "
                    "--method auto, smc or nuts",
                    kMostLatticeDimension, target->dimension()));
  }
  Inference inference{.route = "grid"};
  try {
    const Search search = search_before_sampling(target, context);
    const HeavyModes modes = heavy_modes(search, 64);
    inference.warnings = modes.warnings;
    inference.unsearched = search.unsearched;
    if (!modes.components.empty())
      refine_grid(*search.target, modes.components, context, inference);
  } catch (const Stopped& stop) {
    inference.warnings.push_back(stopped_flag(stop));
  }
  return inference;
}

}  // namespace retrodict::impl
