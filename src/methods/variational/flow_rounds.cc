// Fits a normalising flow by adaptive importance sampling: draw from the flow so far, weight all
// the draws ever made, and train on those.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_flow.h"
#include "importance/adaptation.h"
#include "methods/ensemble.h"
#include "methods/variational/variational.h"

namespace retrodict::impl {
namespace {

/// Its loss is the total variation from the posterior, on draws that played no part in training.
class FlowTrainer : public ProposalFitter {
 public:
  FlowTrainer(Approximation& answer, const FlowSettings& settings, double near_enough,
              const Context& context)
      : answer_(answer),
        context_(context),
        modes_(std::make_shared<Mixture>(mixture_at_modes(*answer.search))),
        settings_(settings),
        near_enough_(near_enough) {}

  DensityPtr proposal() const override {
    auto mixture = std::make_shared<DensityMixture>();
    if (flow_) mixture->add(8, std::make_shared<Flow>(flow_->with_tails(0.3)));
    mixture->add(1, modes_).add(0.2, prior_as_density(answer_.target));
    return mixture;
  }

  double loss(const Adaptation& state) override {
    if (!flow_) return kInfinity;
    const double distance = total_variation(state.rounds().back().draws, *flow_);
    record(answer_.notes, "objective", distance);
    if (distance < least_distance_) best_ = flow_;
    least_distance_ = std::min(least_distance_, distance);
    // While the weights must be flattened, the flow is still on its way and cannot have stalled.
    return is_flattened(state) && distance >= near_enough_ ? kInfinity : distance;
  }

  bool is_adequate(const Adaptation& /*state*/, double loss) const override {
    return loss < near_enough_;
  }

  bool refit(const Adaptation& state) override {
    context_.budget.report("fitting", 0.5 * near_enough_ / std::max(least_distance_, near_enough_));
    const WeightedSample& all = state.all();
    FlowSettings settings = settings_;
    settings.modes = modes_->components();
    if (is_flattened(state)) settings.steps = (settings.steps + 1) / 2;
    // Until the weights are whole, the shape changes too much to train on from before.
    if (had_whole_weights_) settings.earlier = flow_.get();
    had_whole_weights_ = !is_flattened(state);
    flow_ = std::make_shared<Flow>(fit_flow(
        all.points, flattened_weights(all.log_weights, least_ess(state)), all.log_posterior(),
        settings, context_.random.child("fit").child(state.rounds().size())));
    return false;
  }

  /// Null before the first fit.
  std::shared_ptr<const Flow> best() const { return best_ ? best_ : flow_; }

 private:
  static double least_ess(const Adaptation& state) { return 0.25 * state.schedule.round_size; }
  static bool is_flattened(const Adaptation& state) { return state.all().ess() < least_ess(state); }

  Approximation& answer_;
  const Context& context_;
  std::shared_ptr<const Mixture> modes_;
  FlowSettings settings_;
  double near_enough_;
  std::shared_ptr<const Flow> flow_, best_;
  double least_distance_ = kInfinity;
  bool had_whole_weights_ = false;
};

Approximation trained_flow(Approximation answer, const Context& context) {
  const ConfigNode& options = method_options(context, {"draws", "iterations", "layers", "steps"});
  const size_t d = answer.target->dimension();
  if (d > kMostFlowDimensions) {
    throw InputError("flow takes at most 200 parameters; use --method vi or nuts");
  }
  const size_t batch =
      options.count_or("draws", context.thrifty ? 200 + 40 * d : 3000 + 100 * d, 100, 1'000'000);
  const size_t rounds = options.count_or("iterations", 20, 1, 1000);
  const size_t steps = options.count_or("steps", 400, 1, 10'000'000);
  const size_t layer_pairs = (options.count_or("layers", 2, 2, 32) + 1) / 2;
  const double near_enough = context.thrifty ? 0.1 : 0.04;

  if (!answer.search && !search_first(answer, context)) return answer;
  FlowTrainer trainer(answer, {.steps = steps, .layer_pairs = layer_pairs}, near_enough, context);
  Adaptation adaptation(answer.target, {.round_size = batch, .least_gain = 0.9}, context.budget,
                        context.random.child("rounds"));
  std::vector<Diagnostic>& warnings = answer.notes.warnings;
  try {
    const Adaptation::End end = adaptation.run(trainer, rounds);
    if (end == Adaptation::End::no_weight) warnings.push_back(flag("no-starting-point"));
    if (end == Adaptation::End::out_of_draws) throw Stopped(Stopped::Reason::evaluations);
    if (end == Adaptation::End::out_of_rounds)
      warnings.push_back(note("not-settled", {{"iterations", 1.0 * rounds}}));
  } catch (const Stopped& stop) {
    warnings.push_back(stopped_flag(stop));
  }
  answer.notes.diagnostics.emplace_back("iterations", adaptation.rounds().size());
  const std::shared_ptr<const Flow> best = trainer.best();
  if (!best) return answer;
  answer.density = best;
  answer.widened = std::make_shared<Flow>(best->with_tails(1));
  answer.points = best->from_base(
      matched_draws(best->base(), reported_points(context), context.random.child("points")));
  answer.search.reset();  // the flow grew from it, so the audit makes its own
  return answer;
}

}  // namespace

Approximation fit_normalising_flow(const TargetPtr& target, const Context& context) {
  return trained_flow({target}, context);
}

Approximation fit_normalising_flow_from(const Search& search, const Context& context) {
  return trained_flow({.target = search.target, .search = search}, context);
}

}  // namespace retrodict::impl
