#include "importance/measure.h"

#include <cmath>

#include "core/parallel.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

constexpr size_t kChunk = 1024;            // of draws, for one thread
constexpr double kLeastKeptEss = 10'000;   // beyond it, more points hardly improve a summary
constexpr double kFirstRoundShare = 0.95;  // a little short, so that the rest can be judged from it
constexpr double kMargin = 1.02;           // saves a last round of a few draws
constexpr double kLeastNeed = 16;
constexpr double kMostGrowth = 4;          // of the draws in one round, while the need is a guess
constexpr double kMostInefficiency = 100;  // that a round is sized for: beyond, it is a guess too
constexpr double kTailPatience = 8;        // times the foreseen draws, for a heavy tail to thin out
constexpr double kHopelessFactor = 4;      // times the budget that is left
constexpr double kDrawsToJudge = 20'000;   // before the targets are called out of reach

/// Short enough that an interrupt loses little, long enough to keep every worker busy.
double largest_round(const TargetTraits& traits) {
  constexpr double kRoundNanoseconds = 2e8;
  if (traits.costly) return kChunk;
  return std::clamp(kRoundNanoseconds / traits.nanoseconds, kChunk / 4.0, 16.0 * kChunk);
}

}  // namespace

SingleSource::SingleSource(TargetPtr target, DensityPtr proposal, double inefficiency)
    : proposal_(std::move(proposal)) {
  candidates = {std::move(target)};
  inefficiencies = {std::min(inefficiency, kMostInefficiency)};
}

Batch SingleSource::draw(size_t count, Random random) const {
  return {draw_weighted(*candidates[0], *proposal_, count, random)};
}

Measurement::Measurement(size_t candidates, const StoppingRule& rule)
    : estimator(candidates, std::max(1.1 * rule.ess, kLeastKeptEss)), rule_(rule) {}

double Measurement::need_of(size_t k, double foreseen, const MeasureOptions& options) {
  const double had = estimator.weighted_count(k);
  const double shortfall = estimator.shortfall(k, rule_);
  if (shortfall > 1) {
    if (drawn_ == 0)
      return std::max((1 - 1 / shortfall) * kFirstRoundShare * rule_.ess, kLeastNeed);
    const double more = std::max(had * (shortfall - 1) * kMargin, kLeastNeed + had / 100);
    if (more > options.most_overrun * foreseen) overrun.push_back(k);
    return more;
  }
  if (!estimator.has_heavy_tail(k, rule_)) return 0;
  if (had > 0.5 * options.most_overrun * foreseen) {
    overrun.push_back(k);
  } else if (had > kTailPatience * foreseen) {
    return 0;
  }
  return std::max(had / 2, StoppingRule::kLeastEss);
}

void Measurement::run(BatchSource& source, const MeasureOptions& options, Budget& budget,
                      const Random& random) {
  const Vector foreseen = source.inefficiencies;
  try {
    while (true) {
      overrun.clear();
      Vector needs;
      for (size_t k = 0; k < foreseen.size(); ++k)
        needs.push_back(need_of(k, rule_.draws(foreseen[k]) / foreseen[k], options));
      const double left = options.most_draws - drawn_;
      const double remaining = std::min<double>(budget.remaining(), left);
      if (largest(needs) <= 0 ||
          (!overrun.empty() && remaining > 2 * rule_.draws(largest(foreseen))))
        return;
      overrun.clear();
      if (estimator.weighted_count(0) > 0) source.aim(needs);
      double wanted = options.least_round;
      for (size_t k = 0; k < needs.size(); ++k)
        wanted = std::max(wanted, needs[k] * std::min(source.inefficiencies[k], kMostInefficiency));
      const bool hopeless =
          wanted > kHopelessFactor * remaining && drawn_ > std::max(kDrawsToJudge, 10 * rule_.ess);
      if (hopeless || left == 0 || estimator.overflows(rule_)) return;
      budget.require(1);
      budget.report("measuring", budget.spent() / (budget.spent() + wanted));
      const double count =
          std::min({wanted, remaining, std::max(kMostGrowth * drawn_, 8.0 * kChunk),
                    largest_round(source.candidates[0]->traits())});
      draw_round(source, static_cast<size_t>(std::ceil(count)), random.child(drawn_));
    }
  } catch (const Stopped& stop) {
    stopped = stop;
  }
}

void Measurement::draw_round(const BatchSource& source, size_t count, const Random& random) {
  const TargetTraits& traits = source.candidates[0]->traits();
  const size_t chunks = (count + kChunk - 1) / kChunk;
  const double dimension = traits.names.size();
  const double proposal_nanoseconds = (100 + dimension * (20 + dimension / 4)) * source.proposals;
  std::vector<Batch> batches(chunks);
  parallel_for(chunks, kChunk * (traits.nanoseconds + proposal_nanoseconds), [&](size_t c) {
    batches[c] = source.draw(count * (c + 1) / chunks - count * c / chunks, random.child(c));
  });
  for (Batch& batch : batches) {
    // By their effective size, which is the inverse of their variance.
    for (const double inefficiency : source.inefficiencies)
      batch.batch_weights.push_back(1 / inefficiency);
    estimator.add(std::move(batch));
  }
  drawn_ += count;
}

std::optional<Diagnostic> Measurement::verdict(size_t k) const {
  if (estimator.shortfall(k, rule_) > 1) {
    return stopped ? stopped_flag(*stopped)
                   : out_of_reach_flag(estimator.log_evidence(k).error, estimator.ess(k));
  }
  if (!estimator.has_heavy_tail(k, rule_)) return std::nullopt;
  return flag("heavy-weights", {{"pareto_k", estimator.pareto_k(k)}});
}

}  // namespace retrodict::impl
