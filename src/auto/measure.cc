#include "auto/measure.h"

#include <cmath>

#include "core/parallel.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

constexpr size_t kChunk = 1024;
constexpr double kLeastThriftyRound = 64;  // to keep a simulator's workers busy
constexpr double kRoundNanoseconds = 2e8;

/// Short enough that an interrupt loses little, long enough to keep every worker busy.
size_t largest_round(const TargetTraits& traits) {
  if (traits.costly) return 1024;
  return static_cast<size_t>(
      std::clamp(kRoundNanoseconds / traits.nanoseconds, 256.0, 64.0 * kChunk));
}

void draw_round(const Plan& plan, const Context& context, size_t count, Measurement& measurement) {
  const TargetTraits& traits = plan.candidates[0]->traits();
  const size_t chunks = (count + kChunk - 1) / kChunk;
  const Random random = context.random.child(measurement.drawn);
  const double dimension = traits.names.size();
  const double overhead = (100 + dimension * (20 + dimension / 4)) * plan.sources.size();
  std::vector<Batch> batches(chunks);
  parallel_for(chunks, kChunk * (traits.nanoseconds + overhead), [&](size_t c) {
    const size_t size = count * (c + 1) / chunks - count * c / chunks;
    batches[c] = draw_batch(plan.sources, plan.shares, plan.candidates, size, random.child(c));
  });
  Vector trust;
  for (const double cost : plan.costs) trust.push_back(1 / cost);
  for (Batch& batch : batches) measurement.tally.add(std::move(batch), trust);
  measurement.drawn += count;
}

/// In effective draws, as the plan foresees them.
struct Need {
  double more = 0;
  bool troubled = false;
};

Need need_of(const Measurement& measurement, size_t k, double foreseen, const Goal& goal,
             const Context& context, bool last_try) {
  const Tally& tally = measurement.tally;
  const double had = tally.trusted_draws(k);
  const double shortfall = tally.shortfall(k, goal);
  if (shortfall > 1) {
    // The first round is a little short, so that the rest can be judged from it.
    if (measurement.drawn == 0) return {std::max((1 - 1 / shortfall) * 0.95 * goal.ess, 16.0)};
    const double more = std::max(had * (shortfall - 1) * 1.02, 16 + had / 100);
    return {more, more > (context.thrifty ? 2 : 4) * foreseen};
  }
  if (!has_heavy_tail(tally, k, goal, context) || (last_try && had > 8 * foreseen)) return {};
  return {std::max(had / 2, 200.0), had > 2 * foreseen};
}

}  // namespace

void Plan::aim(Vector needs) {
  if (offers.empty()) return;
  const double least = 0.02 * largest(needs);
  for (double& need : needs) need = std::clamp(need, std::min(least, 1e9), 1e9);
  shares = best_shares(offers, needs, Vector(sources.size(), 0.05 / sources.size()));
  costs.clear();
  for (const Offer& offer : offers) costs.push_back(std::max(1.0, offer.cost(shares)));
}

bool has_heavy_tail(const Tally& tally, size_t k, const Goal& goal, const Context& context) {
  // A steep tail is harmless while even its heaviest point moves the answer by far less than the
  // error bar allows.
  const double allowed =
      std::min(goal.tolerance, 0.5 / std::sqrt(goal.ess)) / (context.thrifty ? 2.5 : 4);
  return tally.heaviest_share(k) > allowed && !(tally.pareto_k(k) <= 0.7);
}

void measure(Plan& plan, const Context& context, bool last_try, Measurement& measurement) {
  const TargetTraits& traits = plan.candidates[0]->traits();
  const Goal goal(context, traits.proper);
  const Vector first_costs = plan.costs;
  try {
    while (true) {
      Vector needs;
      Indices troubled;
      for (size_t k = 0; k < plan.candidates.size(); ++k) {
        const double foreseen = goal.draws(first_costs[k]) / first_costs[k];
        const Need need = need_of(measurement, k, foreseen, goal, context, last_try);
        needs.push_back(need.more);
        if (need.troubled) troubled.push_back(k);
      }
      if (largest(needs) <= 0) return;
      if (measurement.tally.trusted_draws(0) > 0 && plan.sources.size() > 1) plan.aim(needs);
      double wanted = context.thrifty ? kLeastThriftyRound : 0;
      for (size_t k = 0; k < needs.size(); ++k)
        wanted = std::max(wanted, needs[k] * std::min(plan.costs[k], 100.0));
      const double drawn = measurement.drawn;
      const double remaining = context.budget.remaining();
      if (!last_try && !troubled.empty() && remaining > 2 * goal.draws(largest(first_costs))) {
        measurement.troubled = std::move(troubled);
        return;
      }
      measurement.out_of_reach =
          wanted > 4 * remaining && drawn > std::max(20'000.0, 10 * goal.ess);
      if (measurement.out_of_reach) return;
      context.budget.require(1);
      const double spent = context.budget.spent();
      context.budget.report("measuring", spent / (spent + wanted));
      const double count = std::min(
          {wanted, remaining, std::max(4 * drawn, 8.0 * kChunk), double(largest_round(traits))});
      draw_round(plan, context, static_cast<size_t>(std::ceil(count)), measurement);
    }
  } catch (const Stopped& stop) {
    measurement.stopped = stop;
  }
}

}  // namespace retrodict::impl
