#include "auto/auto.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "auto/escalate.h"
#include "auto/pool.h"
#include "auto/stored_draws.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostLeaders = 16;  // in one pool, whose cost grows as their square
constexpr size_t kMostTries = 4;

/// The log volume of a prior's bulk, in the user's parameters.
double log_width(const Target& target) {
  const Matrix centre = Matrix::repeat(target.traits().centre);
  return target.to_parameters(centre).log_jacobian[0] - target.log_prior(centre)[0];
}

/// Serves the candidates that have one likelihood.
class Group {
 public:
  Group(std::vector<CandidatePtr> candidates, const Context& context)
      : candidates_(std::move(candidates)),
        context_(context),
        stored_(candidates_, context),
        findings_(candidates_.size()) {
    // Fresh draws from the stream that made the stored ones would repeat their errors.
    if (stored_.run_count() > 0) context_.random = context.random.child(stored_.run_count());
  }

  Findings run() {
    for (const size_t k : widest_first()) {
      if (pool_.leaders() == kMostLeaders) finish_pool();
      admit(k);
    }
    finish_pool();
    return std::move(findings_);
  }

 private:
  /// A wide prior's exploration serves narrower ones, and not the other way round.
  Indices widest_first() const {
    Indices order(candidates_.size());
    std::iota(order.begin(), order.end(), 0);
    Vector widths;
    for (size_t k = 0; order.size() > 1 && k < order.size(); ++k) {
      const double width = log_width(*candidates_[k]->target());
      widths.push_back(std::isfinite(width) ? width : 0);
    }
    std::ranges::stable_sort(order, [&](size_t a, size_t b) { return widths[a] > widths[b]; });
    return order;
  }

  Context context_of(size_t k) const {
    Context own = context_;
    own.random = context_.random.child(candidates_[k]->name);
    return own;
  }

  void admit(size_t k) {
    Pool::Member member{k, candidates_[k]->target()};
    member.pilot = stored_.pilot_for(member.target, context_of(k).random);
    if (member.pilot.empty()) member.pilot = pool_.follow(*member.target, context_of(k));
    if (!member.pilot.empty() || explore(member, nullptr))
      pool_.members.push_back(std::move(member));
  }

  /// Makes it a leader, or adapts it again. Where that fails, answers for it by other means.
  bool explore(Pool::Member& member, const Vector* neglected) {
    const Context context = context_of(member.candidate);
    Inference& inference = findings_.inferences[member.candidate];
    context.budget.report(fmt::format("exploring {}", candidates_[member.candidate]->name), 0);
    try {
      if (member.explorer) {
        member.explorer->adapt_again(*neglected);
      } else {
        const size_t allowance =
            context.budget.remaining() / (2 + std::min<size_t>(candidates_.size(), 8));
        member.explorer =
            std::make_unique<Explorer>(member.target, context, std::max<size_t>(allowance, 1));
        member.target = member.explorer->target();
        member.explorer->adapt();
      }
      if (member.explorer->succeeded()) return true;
      inference = escalate(*member.explorer, context);
    } catch (const Stopped& stop) {
      if (member.explorer) inference = from_pilot(*member.target, member.explorer->pilot());
      inference.warnings.push_back(stopped_flag(stop));
    }
    return false;
  }

  Measurement begin_measurement(const Plan& plan) const {
    Measurement measurement{Tally(pool_.members.size(), std::max(context_.ess * 1.1, 10'000.0))};
    std::vector<const Pilot*> pilots;
    for (const Pool::Member& member : pool_.members) {
      // Stored draws may have missed a mode that only this prior reaches.
      const bool several = member.explorer && member.explorer->heavy_mode_count() > 1;
      pilots.push_back(several || retried_ ? nullptr : &member.known());
    }
    for (auto& [batch, trust] : stored_.weighed(plan.candidates, pilots))
      measurement.tally.add(std::move(batch), trust);
    return measurement;
  }

  /// A leader's exploring rounds that its own estimate trusts, and its target.
  using Exploration = std::pair<Batch, TargetPtr>;

  std::vector<Exploration> count_explorations(Measurement& measurement) const {
    std::vector<Exploration> all;
    for (size_t m = 0; m < pool_.members.size(); ++m) {
      const Pool::Member& member = pool_.members[m];
      if (!context_.thrifty || !member.explorer) continue;
      Batch& good = all.emplace_back(Batch{}, member.target).first;
      for (auto& [batch, trust] : pool_.weighed_rounds(member)) {
        if (trust[m] > 0.3) good.append_batch(batch);
        measurement.tally.add(std::move(batch), trust);
      }
    }
    return all;
  }

  void finish_pool() {
    for (size_t attempt = 1; !pool_.members.empty(); ++attempt) {
      Context context = context_;
      context.random = context_.random.child("measure").child(measurements_++);
      retried_ = attempt > 1;
      Plan plan = pool_.plan(context);
      Measurement measurement = begin_measurement(plan);
      const std::vector<Exploration> explorations = count_explorations(measurement);
      const size_t old_batches = measurement.tally.batches().size();
      measure(plan, context, attempt == kMostTries, measurement);
      if (measurement.troubled.empty()) {
        keep_new_draws(plan, measurement, old_batches, explorations);
        conclude(measurement);
        break;
      }
      for (auto m = measurement.troubled.rbegin(); m != measurement.troubled.rend(); ++m) {
        if (!explore(pool_.members[*m], &measurement.tally.heaviest_point(*m)))
          pool_.members.erase(pool_.members.begin() + *m);
      }
    }
    pool_ = {};
  }

  void keep_new_draws(const Plan& plan, const Measurement& measurement, size_t first,
                      const std::vector<Exploration>& explorations) const {
    if (measurement.stopped || !candidates_[0]->target()->forward()) return;
    Batch fresh;
    const std::vector<Batch>& batches = measurement.tally.batches();
    for (size_t b = first; b < batches.size(); ++b) fresh.append_batch(batches[b]);
    stored_.keep(fresh, plan.candidates);
    for (const auto& [batch, target] : explorations) stored_.keep(batch, {target});
  }

  Inference inference_of(size_t m, const Measurement& measurement) const {
    const Pool::Member& member = pool_.members[m];
    const Tally& tally = measurement.tally;
    const bool proper = member.target->traits().proper;
    const Goal goal(context_, proper);
    const bool measured = !measurement.stopped || tally.ess(m) > member.known().ess / 4;
    Inference inference = measured ? Inference{.sample = tally.sample(m)}
                                   : from_pilot(*member.target, member.known());
    inference.route = member.explorer ? member.explorer->route() : "importance";
    if (member.explorer) inference.warnings = member.explorer->doubts();
    if (measured && proper) inference.log_evidence = tally.log_evidence(m);
    if (measured)
      inference.diagnostics = {{"pareto_k", tally.pareto_k(m)},
                               {"heaviest_weight", tally.heaviest_share(m)}};
    if (tally.shortfall(m, goal) > 1 || !measured) {
      inference.warnings.push_back(
          measurement.stopped ? stopped_flag(*measurement.stopped)
                              : out_of_reach_flag(tally.log_evidence(m).error, tally.ess(m)));
    } else if (has_heavy_tail(tally, m, goal, context_)) {
      inference.warnings.push_back(flag("heavy-weights", {{"pareto_k", tally.pareto_k(m)}}));
    }
    return inference;
  }

  void conclude(const Measurement& measurement) {
    const Matrix correlation = measurement.tally.correlation();
    for (size_t m = 0; m < pool_.members.size(); ++m) {
      const size_t k = pool_.members[m].candidate;
      findings_.inferences[k] = inference_of(m, measurement);
      for (size_t other = 0; other < pool_.members.size(); ++other) {
        findings_.correlation(k, pool_.members[other].candidate) = correlation(m, other);
      }
    }
  }

  std::vector<CandidatePtr> candidates_;
  Context context_;
  StoredDraws stored_;
  Findings findings_;
  Pool pool_;
  size_t measurements_ = 0;
  bool retried_ = false;
};

}  // namespace

Inference at_fixed_point(const Target& target) {
  const Vector likelihood = target.evaluate(Matrix(0, 1)).log_likelihood;
  Inference inference{.route = "exact", .log_evidence = Estimate{likelihood[0], 0}};
  if (std::isfinite(likelihood[0]))
    inference.sample = {Matrix(0, 1), {}, likelihood, Sample::Kind::quadrature};
  return inference;
}

Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context) {
  context.options.allow_only({});
  std::vector<Indices> groups;
  std::map<size_t, size_t> group_of;
  Findings findings(candidates.size());
  for (size_t k = 0; k < candidates.size(); ++k) {
    if (candidates[k]->target()->dimension() == 0) {
      try {
        findings.inferences[k] = at_fixed_point(*candidates[k]->target());
      } catch (const Stopped& stop) {
        findings.inferences[k].warnings.push_back(stopped_flag(stop));
      }
      continue;
    }
    const auto [group, is_new] =
        group_of.emplace(candidates[k]->target()->traits().likelihood_id, groups.size());
    if (is_new) groups.emplace_back();
    groups[group->second].push_back(k);
  }
  for (size_t g = 0; g < groups.size(); ++g) {
    Context own = context;
    own.random = context.random.child(g);
    findings.take(Group(pick(candidates, groups[g]), own).run(), groups[g]);
  }
  return findings;
}

}  // namespace retrodict::impl
