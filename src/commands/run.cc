#include "commands/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "auto/planner.h"
#include "auto/routes/route.h"
#include "checks/angles.h"
#include "checks/conflict.h"
#include "checks/failures.h"
#include "checks/gradients.h"
#include "checks/impossible.h"
#include "checks/improper.h"
#include "checks/solver_check.h"
#include "commands/methods.h"
#include "core/grace.h"
#include "core/instruction_set.h"
#include "core/limits.h"
#include "core/parallel.h"
#include "problem/candidate_spec.h"
#include "problem/leave_out.h"
#include "problem/petab/import.h"
#include "reductions/field/solve.h"
#include "reductions/groups/maximise.h"
#include "report/plot_data/gather.h"
#include "report/warnings.h"
#include "selection/assemble.h"
#include "selection/loo.h"
#include "selection/penalty_constants.h"
#include "selection/tune.h"

namespace retrodict::impl {
namespace {

bool is_optimiser(const std::string& method) { return method == "mle" || method == "map"; }

void refuse_improper_ranking(const Problem& problem, const std::string& method) {
  for (const CandidatePtr& candidate : problem.candidates) {
    const bool needs_evidence =
        (problem.candidates.size() > 1 && !is_optimiser(method)) || !candidate->tunables.empty();
    if (!needs_evidence || candidate->target()->traits().proper) continue;
    throw InputError(fmt::format(
        "candidate '{}' has an improper prior, flat(), so it has no evidence to be ranked or tuned "
        "by; give it a proper prior, or run it alone",
        candidate->name));
  }
}

/// Throws InputError where there can be no scores.
std::vector<Folds> folds_of(const Problem& problem, const RunOptions& options) {
  const std::string& method = *options.method;
  if (is_optimiser(method)) {
    throw InputError(fmt::format(
        "--loo needs a posterior, and {} gives only an optimum; use --method auto", method));
  }
  std::vector<Folds> folds;
  for (const CandidatePtr& candidate : problem.candidates) {
    if (has_field(*candidate))
      throw InputError(fmt::format("--loo takes no field of over {} elements", kMaxFormedField));
    refuse_unless_pointwise(*candidate);
    folds.emplace_back(*candidate, options.loo_by);
  }
  return folds;
}

Inference infer_alone(const CandidatePtr& candidate, const std::string& method, Context context) {
  const bool is_marginal = is_optimiser(method) && context.options.flag_or("marginal", false);
  if (!is_marginal) refuse_unreduced(*candidate);
  const TargetPtr target = candidate->target();
  try {
    if (target->dimension() == 0 && is_optimiser(method)) {
      const double likelihood = target->evaluate(Matrix(0, 1)).log_likelihood[0];
      return {.route = "exact", .optima = {{.log_likelihood = likelihood, .log_prior = 0}}};
    }
    if (target->dimension() == 0) return at_fixed_point(*target);
    context.random = context.random.child(candidate->name);
    if (is_marginal) return maximise_marginal(*candidate, method == "map", context);
    return std::ranges::find(methods(), method, &Method::name)->run(target, context);
  } catch (const Stopped& stop) {
    return {.warnings = {stopped_flag(stop)}};
  }
}

/// A candidate that was emulated gives way to its stand-in, which has outputs at any point.
Findings infer_targets(std::vector<CandidatePtr>& candidates, const std::string& method,
                       Context context) {
  // Other methods take a tolerance that is set as a request for an evidence.
  if (const double share = method_share_of_tolerance(candidates);
      share < 1 && (context.tolerance || method == "auto"))
    context.tolerance = share * context.tolerance.value_or(kDefaultTolerance);
  Findings findings = method == "auto"
                          ? run_auto(candidates, context, auto_policy(context.thrifty), &candidates)
                          : Findings(candidates.size());
  for (size_t k = 0; k < candidates.size(); ++k) {
    Inference& inference = findings.inferences[k];
    if (method != "auto") inference = infer_alone(candidates[k], method, context);
    if (inference.route.empty()) inference.route = method;
  }
  return findings;
}

/// The target of a candidate that has a field is only that of its other parameters.
Findings infer(Problem& problem, const std::string& method, const Context& context) {
  Indices fields, rest;
  for (size_t k = 0; k < problem.candidates.size(); ++k)
    (has_field(*problem.candidates[k]) ? fields : rest).push_back(k);
  if (fields.empty()) return infer_targets(problem.candidates, method, context);
  Findings findings(problem.candidates.size());
  std::vector<CandidatePtr> others = pick(problem.candidates, rest);
  Findings found = infer_targets(others, method, context);
  for (size_t j = 0; j < rest.size(); ++j) {
    problem.candidates[rest[j]] = others[j];
    findings.inferences[rest[j]] = std::move(found.inferences[j]);
    for (size_t i = 0; i < rest.size(); ++i)
      findings.correlation(rest[i], rest[j]) = found.correlation(i, j);
  }
  std::vector<Inference> solved =
      solve_fields(pick(problem.candidates, fields), method, context,
                   [&](const CandidatePtr& candidate, const Context& own) {
                     std::vector<CandidatePtr> alone{candidate};
                     return infer_targets(alone, method, own).inferences[0];
                   });
  for (size_t j = 0; j < fields.size(); ++j) findings.inferences[fields[j]] = std::move(solved[j]);
  return findings;
}

/// Puts each candidate that has tunables at their best values.
std::vector<Tuning> tune_candidates(Problem& problem, const Context& context) {
  std::vector<Tuning> tunings(problem.candidates.size());
  for (size_t k = 0; k < tunings.size(); ++k) {
    CandidatePtr& candidate = problem.candidates[k];
    if (candidate->tunables.empty()) continue;
    Context own = context;
    own.random = context.random.child("tune").child(candidate->name);
    tunings[k] = tune(candidate, own);
    candidate = tunings[k].candidate;
  }
  return tunings;
}

/// Runs the checks that need the assembled result, and words all that has been found.
void add_warnings(const Description& description, const Problem& problem, Findings& findings,
                  const Budget& budget, Result& result) {
  const Grace grace(budget, kCheckGraceSeconds);
  std::vector<Warning>& warnings = result.warnings = problem.warnings;
  if (const auto failures = judge_failures(problem, findings, grace.limit(), result))
    warnings.push_back(worded(*failures));
  if (const auto impossible = judge_impossible(result, findings))
    warnings.push_back(worded(*impossible));
  std::vector<CandidateDiagnostics> found;
  for (size_t k = 0; k < problem.candidates.size(); ++k) {
    const Candidate& candidate = *problem.candidates[k];
    append(findings.inferences[k].warnings, judge_gradients(candidate, result.candidates[k]));
    append(findings.inferences[k].warnings, wrapped_angles(candidate, result.candidates[k]));
    found.push_back({candidate.name,
                     {result.method, candidate.improper.empty()},
                     findings.inferences[k].warnings});
  }
  append(warnings, worded(found));
  append(warnings, problem.model_warnings());
  if (!is_optimiser(result.method)) {
    const bool has_simulator = description.root.find("simulator") != nullptr;
    if (const auto improper =
            improper_warning(*problem.candidates[0], result, has_simulator, grace.limit()))
      warnings.insert(improper->flags ? warnings.begin() : warnings.end(), worded(*improper));
  }
  if (const auto conflict = conflict_warning(problem, result, grace.limit()))
    warnings.push_back(worded(*conflict));
}

void run_loaded(const Description& description, const RunOptions& options, Budget& budget,
                Run& run) {
  Problem& problem = run.problem;
  Result& result = run.result;
  refuse_improper_ranking(problem, result.method);
  std::vector<Folds> folds = *options.loo ? folds_of(problem, options) : std::vector<Folds>();
  const Context context{.budget = budget,
                        .random = Random(result.seed),
                        .tolerance = options.tolerance,
                        .ess = *options.ess,
                        .thrifty = *options.thrifty,
                        .ranking = problem.candidates.size() > 1,
                        .threads = *options.threads,
                        .options = description.root.section("run").section(result.method)};
  std::vector<Tuning> tunings = tune_candidates(problem, context);
  const std::vector<CandidatePtr> unemulated = problem.candidates;
  Findings findings = infer(problem, result.method, context);
  Context refitting = context;
  refitting.options = description.root.section("run").section("auto");
  std::vector<CrossValidation> validations;
  for (size_t k = 0; k < folds.size(); ++k)
    validations.emplace_back(unemulated[k], problem.candidates[k], std::move(folds[k]),
                             findings.inferences[k], refitting);
  check_solver_tolerance(description, problem, context, findings);
  normalise_penalties(problem.candidates, context, findings);
  for (size_t k = 0; k < tunings.size(); ++k)
    append(findings.inferences[k].warnings, tunings[k].warnings);
  assemble_result(problem, findings, context, result);
  for (size_t k = 0; k < validations.size(); ++k)
    result.candidates[k].loo = validations[k].run(findings.inferences[k].warnings);
  if (!validations.empty()) result.loo_by = options.loo_by;
  result.evaluations = budget.evaluations();
  // Stored adjoints were recorded like new ones.
  result.evaluations.gradient = std::min(result.evaluations.gradient, result.evaluations.model);
  for (size_t k = 0; k < tunings.size(); ++k)
    result.candidates[k].profiles = std::move(tunings[k].profiles);
  add_warnings(description, problem, findings, budget, result);
}

/// Compiles each target too, which every later stage takes to be quick. Throws Stopped.
Problem load_and_compile(const Description& description, const ProblemSetup& setup) {
  Problem problem = load_problem(description, setup);
  const Grace grace(*setup.budget, kLoadGraceSeconds);
  for (const CandidatePtr& candidate : problem.candidates) {
    grace.limit().require(0);
    candidate->target()->traits();
  }
  return problem;
}

/// All that is known of a run that was stopped while it loaded: the candidates' names and beliefs.
void describe_unstarted(const Description& description, const Stopped& stop, Run& run) {
  for (const CandidateSpec& spec : read_candidate_specs(description.root)) {
    run.result.candidates.push_back(
        {.name = spec.name, .family = spec.family, .each = spec.each, .prior_belief = spec.belief});
  }
  run.result.warnings = {worded(stopped_flag(stop))};
  run.plot_data = {std::vector<Matrix>(run.result.candidates.size())};
}

}  // namespace

ProblemSetup problem_setup(const RunOptions& options) {
  return {.budget = std::make_shared<Budget>(Budget::Limits{
              *options.max_evaluations, options.max_seconds.value_or(kInfinity),
              options.interrupted, options.on_progress, options.on_decision, *options.round_size}),
          .results = options.results,
          .workers = *options.threads};
}

Run run_problem(const Description& description, const RunOptions& given) {
  const RunOptions options = complete_options(description, given);
  if (description.root.find("petab") != nullptr && !description.petab)
    return run_problem(with_petab(description, *options.method), given);
  // Stored answers are found by the bits of their inputs, which must then not vary by processor.
  std::optional<PinnedInstructionSet> pinned;
  if (description.root.find("simulator") != nullptr &&
      (!description.make_model || description.model_is_stored)) {
    pinned.emplace(InstructionSet::baseline);
  }
  ProblemSetup setup = problem_setup(options);
  setup.fields = field_rule(*options.method, *options.loo, description.root.section("run"));
  Run run{.result = {.method = *options.method, .seed = *options.seed}};
  if (const std::shared_ptr<const Source> source = description.root.place.source) {
    run.result.problem_name = source->name;
    run.result.problem_text = source->text;
  }
  with_threads(*options.threads, [&] {
    try {
      run.problem = load_and_compile(description, setup);
    } catch (const Stopped& stop) {
      describe_unstarted(description, stop, run);
      run.result.seconds = setup.budget->seconds();
      return;
    }
    run.result.title = run.problem.title;
    run_loaded(description, options, *setup.budget, run);
    run.result.seconds = setup.budget->seconds();
    if (options.plots)
      run.plot_data = gather_plot_data_in_time(run.problem, *setup.budget, run.result);
  });
  return run;
}

}  // namespace retrodict::impl
