#include "auto/planner.h"

#include <algorithm>
#include <map>

#include "auto/routes/route.h"
#include "auto/unfinished.h"
#include "core/grace.h"

namespace retrodict::impl {
namespace {

size_t likelihood_of(const CandidatePtr& candidate) { return candidate->likelihood_id; }

/// The first reduction that applies, with its reason; or none, with the last one's.
std::pair<const Reduction*, Decision> choose_reduction(const std::vector<CandidatePtr>& candidates,
                                                       size_t k, const Policy& policy) {
  const size_t sharers =
      std::ranges::count(candidates, likelihood_of(candidates[k]), likelihood_of);
  Decision decision{"reduction", "none"};
  for (const Reduction* reduction : reductions()) {
    const Suitability found = reduction->consider(*candidates[k], sharers, policy.reduction);
    decision.reason = found.reason;
    if (found.suits) return {reduction, {"reduction", reduction->name(), found.reason}};
  }
  return {nullptr, decision};
}

std::vector<Task> tasks_for(const std::vector<CandidatePtr>& candidates, const Context& context) {
  // Stored draws are filed under the shared stream, so its numbering is part of their format.
  std::map<size_t, size_t> groups;
  std::vector<Task> tasks;
  for (const CandidatePtr& candidate : candidates) {
    const bool is_random = candidate->target()->dimension() > 0;
    const Random shared = context.random.child(
        is_random ? groups.emplace(likelihood_of(candidate), groups.size()).first->second : 0);
    tasks.push_back({tasks.size(), candidate->name, candidate->target(), context, shared});
    tasks.back().context.random = shared.child(candidate->name);
  }
  return tasks;
}

/// Offers the unfinished tasks to each route in turn.
void solve(std::vector<Task>& tasks, const Policy& policy, Matrix& correlation) {
  std::vector<Task*> open;
  for (Task& task : tasks) {
    if (!task.finished) open.push_back(&task);
  }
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
    route->solve(taken, policy, correlation);
  }
  for (Task* task : open) {
    if (task->inference.route.empty() || task->inference.flagged())
      complete_unfinished(*task, policy);
    task->finished = true;
  }
}

/// Null where no reduction applies, or the run has been stopped.
std::unique_ptr<Reduced> reduce(Task& task, const std::vector<CandidatePtr>& candidates,
                                const Policy& policy, const Budget& limit) {
  const auto [reduction, decision] = choose_reduction(candidates, task.index, policy);
  try {
    if (reduction != nullptr) limit.require(0);
  } catch (const Stopped& stop) {
    task.decide("reduction", "none", "{}", stop.what());
    return nullptr;
  }
  task.decide(decision.step, decision.choice, "{}", decision.reason);
  return reduction != nullptr ? reduction->apply(*candidates[task.index]) : nullptr;
}

/// Whether the reduced answer stands. One that there was no time to verify is only approximate.
bool lift(Task& task, const Reduced& reduced, const Budget& limit) {
  Inference& inference = task.inference;
  try {
    limit.require(0);
  } catch (const Stopped& stop) {
    task.decide("verification", "skipped", "{}", stop.what());
    if (inference.log_evidence) inference.approximate_log_evidence = inference.log_evidence->value;
    inference.log_evidence.reset();
    inference.ess.reset();
    inference.sample = {};
    inference.approximate_sample = false;
    if (!inference.flagged()) inference.warnings.push_back(stopped_flag(stop));
    return true;
  }
  const Suitability verified = reduced.lift(inference, task.context);
  task.decide("verification", verified.suits ? "passed" : "solve again unreduced", "{}",
              verified.reason);
  return verified.suits;
}

}  // namespace

Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context,
                  const Policy& policy) {
  context.options.allow_only({});
  Findings findings(candidates.size());
  std::vector<Task> tasks = tasks_for(candidates, context);

  const Grace grace(context.budget, kReductionGraceSeconds);
  std::vector<std::unique_ptr<Reduced>> reduced(tasks.size());
  for (Task& task : tasks) {
    if (task.target->dimension() == 0) continue;
    reduced[task.index] = reduce(task, candidates, policy, grace.limit());
    if (reduced[task.index]) task.target = reduced[task.index]->target();
  }

  solve(tasks, policy, findings.correlation);

  for (Task& task : tasks) {
    if (reduced[task.index] && !lift(task, *reduced[task.index], grace.limit()))
      task.start_again(candidates[task.index]->target(), findings.correlation);
  }
  solve(tasks, policy, findings.correlation);

  for (Task& task : tasks) {
    findings.inferences[task.index] = std::move(task.inference);
    findings.inferences[task.index].decisions = std::move(task.decisions);
  }
  return findings;
}

Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context) {
  return run_auto(candidates, context, auto_policy(context.thrifty));
}

Decision first_decision(const std::vector<CandidatePtr>& candidates, size_t k,
                        const Policy& policy) {
  return choose_reduction(candidates, k, policy).second;
}

}  // namespace retrodict::impl
