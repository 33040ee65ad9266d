#include "auto/planner.h"

#include <algorithm>
#include <map>

#include "auto/routes/route.h"
#include "auto/unfinished.h"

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

}  // namespace

Findings run_auto(const std::vector<CandidatePtr>& candidates, const Context& context,
                  const Policy& policy) {
  context.options.allow_only({});
  Findings findings(candidates.size());
  std::vector<Task> tasks = tasks_for(candidates, context);

  std::vector<std::unique_ptr<Reduced>> reduced(tasks.size());
  for (Task& task : tasks) {
    if (task.target->dimension() == 0) continue;
    const auto [reduction, decision] = choose_reduction(candidates, task.index, policy);
    task.decide(decision.step, decision.choice, "{}", decision.reason);
    if (reduction == nullptr) continue;
    reduced[task.index] = reduction->apply(*candidates[task.index]);
    task.target = reduced[task.index]->target();
  }

  solve(tasks, policy, findings.correlation);

  for (Task& task : tasks) {
    if (!reduced[task.index]) continue;
    const Suitability verified = reduced[task.index]->lift(task.inference, task.context);
    task.decide("verification", verified.suits ? "passed" : "solve again unreduced", "{}",
                verified.reason);
    if (!verified.suits) task.start_again(candidates[task.index]->target(), findings.correlation);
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
