#include "methods/transport/importance.h"

#include "diagnostics/weights.h"
#include "importance/measure.h"
#include "importance/mixture_fitter.h"
#include "methods/transport/tempering.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostAdaptationRounds = 10;
constexpr size_t kMostImportanceModes = 64;
constexpr double kAdequateInefficiency = 1.2;  // the defensive parts allow little better
constexpr double kBentInefficiency = 2;

/// Starts from the modes, and refits to its own draws while that helps. Nothing if there are none.
std::optional<SingleSource> adapted_source(const TargetPtr& given, const Context& context,
                                           Inference& inference) {
  const Search search = search_before_sampling(given, context);
  const HeavyModes modes = heavy_modes(search, kMostImportanceModes);
  inference.warnings = modes.warnings;
  inference.unsearched = search.unsearched;
  if (modes.components.empty()) return std::nullopt;
  const TargetPtr& target = search.target;
  const Random random = context.random.child("adaptation");
  const size_t size = std::max<size_t>(context.thrifty ? 500 : 2000, 40 * target->dimension());
  Adaptation adaptation(target, {.round_size = size, .least_gain = 0.95}, context.budget, random);
  MixtureFitter fitter(transport::defended(target, {{1, modes.components}}), kAdequateInefficiency,
                       random);
  context.budget.report("adapting", 0);
  if (adaptation.run(fitter, 1) != Adaptation::End::adequate) {
    // Far from Gaussian, a fit to its own draws can leave out the end of a bent arm for good.
    if (adaptation.inefficiency() > kBentInefficiency && target->traits().proper &&
        !context.thrifty) {
      const auto warm = transport::warm_fit(
          transport::explore_path(*target, *prior_as_density(target), size, random.child("warm")));
      fitter = MixtureFitter(transport::defended(target, {{2, warm}, {1, modes.components}}),
                             kAdequateInefficiency, random);
    }
    adaptation.run(fitter, kMostAdaptationRounds);
  }
  Trace& efficiency = inference.traces.emplace_back(Trace{"efficiency"});
  for (const Adaptation::Round& round : adaptation.rounds())
    efficiency.values.push_back(round.draws.ess() / round.draws.size());
  return SingleSource(target, fitter.proposal(), adaptation.inefficiency());
}

}  // namespace

Inference run_importance(const TargetPtr& target, const Context& context) {
  context.options.allow_only({"proposal"});
  const bool adaptive = context.options.choice_or_first("proposal", {"adaptive", "prior"}) == 0;
  if (!adaptive) transport::require_proper_prior(*target, "importance with proposal = \"prior\"");
  Inference inference{.route = "importance"};
  std::optional<SingleSource> source;
  try {
    source = adaptive ? adapted_source(target, context, inference)
                      : SingleSource(target, prior_as_density(target), 2);
  } catch (const Stopped& stop) {
    inference.warnings.push_back(stopped_flag(stop));
  }
  if (!source) return inference;

  const size_t spent = context.budget.spent();
  Measurement measurement(1, StoppingRule(context, target->traits().proper));
  measurement.run(*source, {}, context.budget, context.random.child("draws"));
  if (const auto verdict = measurement.verdict(0)) inference.warnings.push_back(*verdict);
  const EvidenceEstimator& estimator = measurement.estimator;
  if (estimator.ess(0) == 0) return inference;
  // The evidence takes the weights as they are, since smoothing would bias it.
  if (target->traits().proper) inference.log_evidence = estimator.log_evidence(0);
  inference.diagnostics = {{"pareto_k", estimator.pareto_k(0)},
                           {"draws", context.budget.spent() - spent}};
  inference.sample = estimator.draws(0).to_sample(*source->candidates[0]);
  inference.sample.weights = pareto_smoothed(std::move(inference.sample.weights));
  return inference;
}

}  // namespace retrodict::impl
