// Fits a normalising flow by adaptive importance sampling: draw from the flow so far, weight all
// the draws ever made, and train on those.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_flow.h"
#include "diagnostics/weights.h"
#include "methods/blend.h"
#include "methods/ensemble.h"
#include "methods/variational/variational.h"

namespace retrodict::impl {
namespace {

/// Equal batches from several proposals, weighted as if drawn from their mixture.
class RoundPool {
 public:
  /// Returns the new batch alone, weighted against its own proposal.
  WeighedDraws add(const Target& target, const Blend& proposal, size_t count, Random random) {
    WeighedDraws batch;
    batch.add(target, proposal, count, random);
    Vector log_total = batch.log_proposal;
    for (const Blend& earlier : proposals_) include(earlier, batch.points, log_total);
    if (all_.size() > 0) include(proposal, all_.points, all_.log_proposal);
    all_.points.append_columns(batch.points);
    append(all_.log_posterior, batch.log_posterior);
    append(all_.log_proposal, log_total);
    proposals_.push_back(proposal);
    return batch;
  }
  const WeighedDraws& all() const { return all_; }

 private:
  static void include(const Density& proposal, const Matrix& points, Vector& log_total) {
    const Vector values = proposal.log_density(points);
    for (size_t j = 0; j < values.size(); ++j) log_total[j] = log_add_exp(log_total[j], values[j]);
  }

  std::vector<Blend> proposals_;
  WeighedDraws all_;
};

Approximation trained_flow(Approximation answer, const Context& context) {
  constexpr size_t kPatience = 3;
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
  const auto modes = std::make_shared<Mixture>(mixture_at_modes(*answer.search));
  RoundPool pool;
  std::shared_ptr<const Flow> flow;
  std::shared_ptr<const Flow> best;
  double least_distance = kInfinity;
  size_t last_gain = 0;
  bool had_full_weights = false;  // until then the shape changes too much to train on from before
  const auto round = [&](size_t index) {
    const Random random = context.random.child("rounds").child(index);
    Blend proposal;
    if (flow) proposal.add(8, std::make_shared<Flow>(flow->with_tails(0.3)));
    proposal.add(1, modes).add(0.2, prior_as_density(answer.target));
    const WeighedDraws fresh = pool.add(*answer.target, proposal, batch, random.child("draws"));
    const WeighedDraws& all = pool.all();
    if (largest(all.log_weights()) == -kInfinity) throw NoFoothold();

    const double wanted = 0.25 * batch;
    const bool tempered = effective_size(normalised_weights(all.log_weights())) < wanted;
    if (flow) {  // these draws played no part in its training
      const double distance = fresh.distance_from(*flow);
      record(answer.notes, "objective", distance);
      if (tempered || distance < 0.9 * least_distance) last_gain = index;
      if (distance < least_distance) best = flow;
      least_distance = std::min(least_distance, distance);
      if (distance < near_enough || index >= last_gain + kPatience) return true;
    }
    const FlowSettings settings{.modes = modes->components(),
                                .steps = tempered ? (steps + 1) / 2 : steps,
                                .layer_pairs = layer_pairs,
                                .earlier = had_full_weights ? flow.get() : nullptr};
    had_full_weights = !tempered;
    flow = std::make_shared<Flow>(fit_flow(all.points, flattened_weights(all.log_weights(), wanted),
                                           all.log_posterior, settings, random.child("fit")));
    return false;
  };
  if (!iterate(context, rounds, answer.notes, round)) return answer;

  if (!best) best = flow;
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
