#include "auto/planner.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "auto/routes/route.h"
#include "auto/stored_draws.h"
#include "auto/unfinished.h"

namespace retrodict::impl {
namespace {

/// The candidates whose shared runs a reduction of one of them would give up. A few that it suits
/// alike have none to keep, and a ridge that it removes is a risk to them all.
size_t sharers_of(const std::vector<CandidatePtr>& candidates, size_t k, const Reduction& reduction,
                  const Policy& policy) {
  std::vector<CandidatePtr> sharers = candidates;
  std::erase_if(sharers, [&](const CandidatePtr& one) {
    return one->likelihood_id != candidates[k]->likelihood_id;
  });
  const auto suits = [&](const CandidatePtr& one) {
    return reduction.consider(*one, 1, policy.reduction).suits;
  };
  const bool alike = sharers.size() > 1 && sharers.size() <= policy.most_reduced_alike &&
                     std::ranges::all_of(sharers, suits);
  return alike ? 1 : sharers.size();
}

/// The first reduction that applies, with its reason; or none, with the first reason given.
std::pair<const Reduction*, Decision> choose_reduction(const std::vector<CandidatePtr>& candidates,
                                                       size_t k, const Policy& policy) {
  Decision decision{"reduction", "none"};
  if (candidates[k]->target()->dimension() == 0) return {nullptr, decision};
  for (const Reduction* reduction : reductions()) {
    const Suitability found = reduction->consider(
        *candidates[k], sharers_of(candidates, k, *reduction, policy), policy.reduction);
    if (decision.reason.empty()) decision.reason = found.reason;
    if (found.suits) return {reduction, {"reduction", reduction->name(), found.reason}};
  }
  return {nullptr, decision};
}

/// Numbers the likelihoods. Stored draws are filed under the random stream that a number gives, so
/// the numbering is part of their format.
using Streams = std::map<size_t, size_t>;

size_t stream_of(const Target& target, Streams& streams) {
  if (target.dimension() == 0) return 0;
  return streams.emplace(target.traits().likelihood_id, streams.size()).first->second;
}

std::vector<Task> tasks_for(const std::vector<Subproblem>& problems, const Context& context,
                            Streams streams) {
  std::vector<Task> tasks;
  for (const auto& [name, target, starts, search] : problems) {
    const Random shared = context.random.child(stream_of(*target, streams));
    tasks.push_back({tasks.size(), name, target, context, shared, starts, search});
    tasks.back().context.random = shared.child(name);
  }
  return tasks;
}

/// Offers the unfinished tasks to each route in turn.
Findings solve(std::vector<Task> tasks, const Policy& policy) {
  Findings findings(tasks.size());
  for (const Route* route : routes()) {
    std::vector<Task*> taken;
    for (Task& task : tasks) {
      if (task.finished || std::ranges::count(task.tried, route->name()) > 0) continue;
      const Suitability found = route->consider(task, policy);
      if (!found.reason.empty())
        task.decide("route", (found.suits ? "" : "not ") + route->name(), "{}", found.reason);
      if (!found.suits) continue;
      task.tried.push_back(route->name());
      taken.push_back(&task);
    }
    route->solve(taken, policy, findings.correlation);
  }
  for (Task& task : tasks) {
    if (task.inference.route.empty() || task.inference.flagged()) complete_unfinished(task, policy);
    findings.inferences[task.index] = std::move(task.inference);
    findings.inferences[task.index].decisions = std::move(task.decisions);
  }
  return findings;
}

class Planner {
 public:
  Planner(std::vector<CandidatePtr> given, const Context& context, const Policy& policy)
      : candidates(std::move(given)),
        findings(candidates.size()),
        context_(context),
        policy_(policy),
        starts_(candidates.size()),
        notes_(candidates.size()) {
    for (const CandidatePtr& candidate : candidates) stream_of(*candidate->target(), streams_);
  }

  void run() {
    std::map<const Reduction*, Indices> chosen = choose();
    Indices& whole = chosen[nullptr];
    // The last are the cheapest, and so are done even if the time runs out.
    for (const Reduction* reduction : std::views::reverse(reductions())) {
      if (chosen.contains(reduction)) append(whole, reduce(*reduction, chosen[reduction]));
    }
    std::ranges::sort(whole);
    for (const size_t k : whole) refuse_unreduced(*candidates[k]);
    take(solve(whole_tasks(whole), policy_), whole);
    for (size_t k = 0; k < notes_.size(); ++k) append(findings.inferences[k].warnings, notes_[k]);
  }

  std::vector<CandidatePtr> candidates;  ///< or their stand-ins, once they are solved
  Findings findings;

 private:
  /// The candidates for each reduction, or for none.
  std::map<const Reduction*, Indices> choose() {
    Indices all(candidates.size());
    std::iota(all.begin(), all.end(), 0);
    const bool has_draws = policy_.reduction.emulates &&
                           stored_draws_suffice(whole_tasks(all), policy_.most_topping_draws);
    std::map<const Reduction*, Indices> chosen;
    for (const size_t k : all) {
      auto [reduction, decision] = choose_reduction(candidates, k, policy_);
      if (has_draws && candidates[k]->target()->traits().costly) {
        reduction = nullptr;
        decision = {"reduction", "none", "the stored draws of an earlier run all but suffice"};
      }
      if (candidates[k]->target()->dimension() > 0) log(k, decision);
      chosen[reduction].push_back(k);
    }
    return chosen;
  }

  std::vector<Task> whole_tasks(const Indices& chosen) const {
    std::vector<Subproblem> problems;
    for (const size_t k : chosen)
      problems.push_back({candidates[k]->name, candidates[k]->target(), starts_[k]});
    return tasks_for(problems, context_, streams_);
  }

  /// Gives the candidates whose answers failed their verification.
  Indices reduce(const Reduction& reduction, const Indices& chosen) {
    Context context = context_;
    context.random = context.random.child(reduction.name());
    Reduced reduced = reduction.solve(
        pick(candidates, chosen), context, policy_.reduction,
        [&](const std::vector<Subproblem>& problems, const Context& own, Effort effort) {
          return solve(
              tasks_for(problems, own, {}),
              effort == Effort::as_asked ? policy_ : stand_in_policy(effort == Effort::rough));
        });
    take(std::move(reduced.findings), chosen);
    Indices failed;
    for (size_t j = 0; j < chosen.size(); ++j) {
      const auto& [passed, reason] = reduced.verdicts[j];
      const char* kept = findings.inferences[chosen[j]].flagged() ? "unfinished" : "passed";
      log(chosen[j], {"verification", passed ? kept : "solve again unreduced", reason});
      starts_[chosen[j]] = std::move(reduced.starts[j]);
      notes_[chosen[j]] = std::move(reduced.notes[j]);
      if (!passed) failed.push_back(chosen[j]);
      if (passed && reduced.stand_ins[j]) candidates[chosen[j]] = reduced.stand_ins[j];
    }
    return failed;
  }

  /// Replaces the chosen candidates' answers, and adds to their decisions.
  void take(Findings found, const Indices& chosen) {
    for (size_t j = 0; j < chosen.size(); ++j) {
      Inference& inference = findings.inferences[chosen[j]];
      std::vector<Decision> decisions = std::move(inference.decisions);
      append(decisions, found.inferences[j].decisions);
      inference = std::move(found.inferences[j]);
      inference.decisions = std::move(decisions);
      for (size_t k = 0; k < candidates.size(); ++k)
        findings.correlation(chosen[j], k) = findings.correlation(k, chosen[j]) = 0;
    }
    for (size_t j = 0; j < chosen.size(); ++j) {
      for (size_t i = 0; i < chosen.size(); ++i)
        findings.correlation(chosen[i], chosen[j]) = found.correlation(i, j);
    }
  }

  void log(size_t k, Decision decision) {
    context_.budget.announce(decision.line(candidates[k]->name));
    findings.inferences[k].decisions.push_back(std::move(decision));
  }

  const Context& context_;
  const Policy& policy_;
  std::vector<Matrix> starts_;
  std::vector<std::vector<Diagnostic>> notes_;
  Streams streams_;
};

}  // namespace

Policy with_options(Policy policy, const ConfigNode& options) {
  options.allow_only({"emulator", "groups"});
  policy.reduction.emulates = options.flag_or("emulator", true) && policy.reduction.emulates;
  policy.reduction.integrates_groups = options.flag_or("groups", true);
  return policy;
}

Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context,
                  Policy policy, std::vector<CandidatePtr>* stand_ins) {
  policy = with_options(policy, context.options);
  Context plain = context;
  plain.options = {};  // the routes would take them for their own
  Planner planner(candidates, plain, policy);
  planner.run();
  if (stand_ins != nullptr) *stand_ins = std::move(planner.candidates);
  return std::move(planner.findings);
}

Decision first_decision(const std::vector<CandidatePtr>& candidates, size_t k,
                        const Policy& policy) {
  return choose_reduction(candidates, k, policy).second;
}

}  // namespace retrodict::impl
