#include "reductions/groups/reduction.h"

#include <algorithm>
#include <deque>

#include "diagnostics/weights.h"
#include "modes/heavy_modes.h"
#include "reductions/groups/lift.h"
#include "reductions/groups/policy.h"
#include "reductions/groups/shelves.h"
#include "reductions/linear/linear.h"

namespace retrodict::impl {
namespace groups {
namespace {

/// One candidate on its way from its graph to its answer.
struct Attempt {
  Attempt(const Candidate& candidate, const Context& context)
      : problem(candidate, find_hierarchy(candidate), context) {}

  ReducedProblem problem;
  std::optional<JointAnswer> answer;
  std::optional<Suitability> verdict;  ///< once it has ended
};

/// Leaves the answer unset where the planner would do better.
void try_quasi_sampling(Attempt& attempt) {
  ReducedProblem& problem = attempt.problem;
  const Search& search = *problem.search;
  const std::shared_ptr<const MarginalTarget> target =
      problem.target(ReducedProblem::Use::near_mode);
  const Hierarchy& hierarchy = problem.hierarchy;
  const size_t units = hierarchy.groups > 0 ? hierarchy.groups : hierarchy.effect_elements.size();
  const HeavyModes heavy = heavy_modes(search, kMostAnchoredModes);
  const bool is_unimodal =
      heavy.components.size() == 1 || heavy.components[1].weight < kNegligibleModeShare;
  const double cost = search.target->traits().nanoseconds;
  const bool is_regular =
      is_unimodal && heavy.warnings.empty() && cost > kPlannerNanoseconds &&
      units >= (cost > kDearPlannerNanoseconds ? kLeastDearGroups : kLeastRegularGroups);
  if (!is_regular && target->dimension() > 0) return;
  std::string reason = "the posterior's sections are not those of one hill";
  Context context = problem.context;
  context.random = context.random.child("quasi");
  if (const auto proposal =
          AxisProposal::fit(*problem.target(ReducedProblem::Use::steady), search.modes[0]))
    attempt.answer = sample_quasi_randomly(*target, *proposal, hierarchy.effect_elements.size(),
                                           context, reason);
  problem.decide("quasi-random points", attempt.answer ? "accept" : "give up", "{}", reason);
  if (attempt.answer) attempt.answer->inference.unsearched = search.unsearched;
}

/// Ends an attempt that the budget stopped before it had draws.
void end_early(Attempt& attempt, const Stopped& stop) {
  ReducedProblem& problem = attempt.problem;
  if (problem.search && !problem.search->modes.empty() && problem.has_anchor()) {
    attempt.answer = lift_laplace_fit(problem, stop);
  } else {
    attempt.answer = {{.route = "importance", .warnings = {stopped_flag(stop)}}};
  }
  attempt.verdict = {true, stop.what()};
}

/// The draws at which the effects' modes are sought again: the ends of the first hyperparameter's
/// range among some, where a prior and the data are the likeliest to conflict, and others between.
Matrix surveyed_draws(const Attempt& attempt) {
  constexpr size_t kSpanned = 20;
  const Sample& sample = attempt.answer->inference.sample;
  const TargetPtr target = attempt.problem.search->target;
  Random random = attempt.problem.context.random.child("surveyed");
  Indices picked =
      pick(resample(weights_of(sample), kSpanned, random), random.permutation(kSpanned));
  const TargetTraits& traits = target->traits();
  const auto spread =
      std::ranges::find_if(traits.structure.hyper, [&](size_t i) { return traits.lower[i] == 0; });
  if (spread != traits.structure.hyper.end())
    std::ranges::sort(picked, {}, [&](size_t c) { return sample.parameters(*spread, c); });
  const bool is_dear = target->traits().nanoseconds > kSurveyNanoseconds / 10;
  const size_t count = target->dimension() == 0 ? 1 : is_dear ? 2 : kSurveyedDraws;
  Indices chosen;
  for (size_t k = 0; k < count; ++k)
    chosen.push_back(picked[k * (kSpanned - 1) / std::max<size_t>(count - 1, 1)]);
  return sample.parameters.columns(chosen).row_block(0, target->dimension());
}

/// Sets the verdict, or else drops the answer so that it is sought again.
void verify(Attempt& attempt) {
  ReducedProblem& problem = attempt.problem;
  Inference& inference = attempt.answer->inference;
  attempt.verdict = {true, "it was not finished"};
  if (inference.flagged()) return;
  if (attempt.answer->failed_share > kMostFailedShare) {
    inference.warnings.push_back(
        flag("failures-near-posterior", {{"share", 100 * attempt.answer->failed_share}}, "groups"));
  }
  if (const auto shelf =
          unended_shelf(*problem.target(ReducedProblem::Use::steady), inference.sample))
    inference.warnings.push_back(*shelf);
  attempt.verdict->reason = "the effects are Gaussian";
  if (problem.hierarchy.gaussian) return;
  const ModeSurvey survey =
      problem.surveys_once() ? ModeSurvey() : problem.survey_at(surveyed_draws(attempt));
  const double allowed = problem.context.tolerance.value_or(kDefaultTolerance) / 3;
  attempt.verdict->reason = fmt::format(
      "modes of the effects that it did not use add {:.1g} to the log evidence", survey.missed);
  if (problem.surveys_once()) attempt.verdict->reason = "true runs corrected the integrals";
  if (!survey.complete && problem.hierarchy.kind == Hierarchy::Kind::crossed) {
    attempt.verdict = {false, "the effects have several modes"};
  } else if (!survey.complete || !problem.has_every_mode) {
    inference.warnings.push_back(flag("group-modes", {{"most", 1.0 * kMostGroupModes}}, "many"));
  } else if (survey.missed > allowed && problem.survey_everywhere()) {
    problem.decide("verification", "seek the effects' modes at every point", "{}",
                   attempt.verdict->reason);
    attempt.verdict.reset();
    attempt.answer.reset();
  } else if (survey.missed > allowed) {
    inference.warnings.push_back(flag("group-modes", {{"missed", survey.missed}}));
  }
}

void guarded(Attempt& attempt, const std::function<void()>& work) {
  try {
    work();
  } catch (const Stopped& stop) {
    if (!attempt.answer) return end_early(attempt, stop);
    attempt.answer->inference.warnings.push_back(stopped_flag(stop));
    attempt.verdict = {true, stop.what()};
  }
}

/// Gives the attempts that have no answer to the planner, together, so that they may share draws.
void solve_by_planner(std::deque<Attempt>& attempts, const Context& context,
                      const RouteSolver& solver, Matrix& correlation) {
  Indices open;
  std::vector<Subproblem> problems;
  for (size_t k = 0; k < attempts.size(); ++k) {
    if (attempts[k].verdict || attempts[k].answer) continue;
    const ReducedProblem& problem = attempts[k].problem;
    open.push_back(k);
    problems.push_back({problem.name, problem.search->target, {}, problem.search});
  }
  if (open.empty()) return;
  Findings findings = solver(problems, context, Effort::as_asked);
  for (size_t j = 0; j < open.size(); ++j) {
    Attempt& attempt = attempts[open[j]];
    Inference& inference = findings.inferences[j];
    append(attempt.problem.decisions, inference.decisions);
    if (inference.sample.parameters.cols() == 0) {
      attempt.verdict = {false, "the reduced problem gave no draws"};
      continue;
    }
    attempt.answer = lift(attempt.problem, std::move(inference));
    for (size_t i = 0; i < attempts.size(); ++i)
      correlation(open[j], i) = correlation(i, open[j]) = 0;
    for (size_t i = 0; i <= j; ++i)
      correlation(open[j], open[i]) = correlation(open[i], open[j]) = findings.correlation(i, j);
  }
}

class GroupsReduction final : public Reduction {
 public:
  std::string name() const override { return "groups"; }

  Suitability consider(const Candidate& candidate, size_t /*sharers*/,
                       const ReductionPolicy& policy) const override {
    if (!policy.integrates_groups || candidate.target()->dimension() <= kMostUnreduced) return {};
    const Hierarchy hierarchy = find_hierarchy(candidate);
    if (hierarchy.kind == Hierarchy::Kind::none)
      return {false, hierarchy.reason.empty() ? "" : "no groups: " + hierarchy.reason};
    const TargetTraits& traits = candidate.target()->traits();
    const size_t linear = traits.structure.linear.size();
    const size_t most = linear == traits.names.size() ? kMostExactLinear : kMostDenseLinear;
    if (hierarchy.gaussian && linear <= most &&
        linear_reduction().consider(candidate, 1, policy).suits)
      return {};
    return {true, hierarchy.reason};
  }

  Reduced solve(const std::vector<CandidatePtr>& candidates, const Context& context,
                const ReductionPolicy& /*policy*/, const RouteSolver& solver) const override {
    Reduced reduced(candidates.size());
    std::deque<Attempt> attempts;
    Precedent precedent;
    for (const CandidatePtr& candidate : candidates) {
      Context own = context;
      own.random = context.random.child(candidate->name);
      Attempt& attempt = attempts.emplace_back(*candidate, own);
      guarded(attempt, [&] {
        if (const auto obstacle = attempt.problem.prepare(precedent))
          attempt.verdict = {false, *obstacle};
      });
    }
    const auto is_open = [](const Attempt& attempt) { return !attempt.verdict; };
    while (std::ranges::any_of(attempts, is_open)) {
      for (Attempt& attempt : attempts) {
        if (is_open(attempt)) guarded(attempt, [&] { try_quasi_sampling(attempt); });
      }
      solve_by_planner(attempts, context, solver, reduced.findings.correlation);
      for (Attempt& attempt : attempts) {
        if (is_open(attempt)) guarded(attempt, [&] { verify(attempt); });
      }
    }
    for (size_t k = 0; k < attempts.size(); ++k) {
      Attempt& attempt = attempts[k];
      Inference& inference = reduced.findings.inferences[k];
      if (attempt.answer) inference = std::move(attempt.answer->inference);
      if (!inference.sample.parameters.empty())
        restore_order(attempt.problem.hierarchy, inference.sample.parameters);
      inference.route = "groups + " + inference.route;
      inference.decisions = std::move(attempt.problem.decisions);
      reduced.verdicts[k] = *attempt.verdict;
    }
    return reduced;
  }
};

}  // namespace
}  // namespace groups

const Reduction& groups_reduction() {
  static const groups::GroupsReduction kReduction;
  return kReduction;
}

}  // namespace retrodict::impl
