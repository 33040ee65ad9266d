#include "belief/auto/measure.h"

#include <cmath>
#include <cstdio>

#include "core/parallel.h"

namespace retrodict::impl {
namespace {

constexpr size_t kChunk = 1024;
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
  for (Batch& batch : batches) measurement.tally.add(std::move(batch));
  measurement.drawn += count;
}

}  // namespace

bool has_heavy_tail(const Tally& tally, size_t k, const Goal& goal, const Context& context) {
  // A steep tail is harmless while even its heaviest point moves the answer by far less than the
  // error bar allows.
  const double allowed =
      std::min(goal.tolerance, 0.5 / std::sqrt(goal.ess)) / (context.thrifty ? 2.5 : 4);
  return tally.heaviest_share(k) > allowed && !(tally.pareto_k(k) <= 0.7);
}

void measure(const Plan& plan, const Context& context, bool last_try, Measurement& measurement) {
  const TargetTraits& traits = plan.candidates[0]->traits();
  const Goal goal(context, traits.proper);
  const Tally& tally = measurement.tally;
  double foreseen = 0;
  for (const double cost : plan.costs) foreseen = std::max(foreseen, goal.draws(cost));
  double wanted = 0;
  try {
    while (true) {
      const double drawn = measurement.drawn;
      wanted = 0;
      Indices troubled;
      for (size_t k = 0; k < plan.candidates.size(); ++k) {
        const double shortfall = tally.shortfall(k, goal);
        double more = drawn * (shortfall - 1);
        if (drawn == 0) more = (1 - 1 / shortfall) * 0.9 * goal.ess * std::min(plan.costs[k], 10.0);
        if (shortfall > 1) more = std::max(more * 1.02, 16 + drawn / 50);
        const bool heavy = shortfall <= 1 && has_heavy_tail(tally, k, goal, context);
        if (heavy && !(last_try && drawn > 8 * foreseen)) more = std::max(drawn / 2, 200.0);
        if (drawn > 0 && more > 0 && (more > 2 * foreseen || (heavy && drawn > 2 * foreseen)))
          troubled.push_back(k);
        wanted = std::max(wanted, more);
      }
      if (getenv("RD"))
        fprintf(stderr, "measure drawn=%.0f wanted=%.0f foreseen=%.0f troubled=%zu\n", drawn,
                wanted, foreseen, troubled.size());
      if (wanted <= 0) return;
      const double remaining = context.budget.remaining();
      if (!last_try && !troubled.empty() && remaining > 2 * foreseen) {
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
