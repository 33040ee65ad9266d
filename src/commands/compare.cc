#include "commands/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "commands/methods.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr double kTrialTolerance = 0.05;
constexpr size_t kTrialEvaluations =
    2'000'000;  // so that one hopeless method cannot hold up the rest
constexpr double kReferenceExactness = 4;
constexpr double kAgreeingDistance = 0.1;
constexpr double kAgreeingErrors = 4;

using TrialVerdict = MethodTrial::Verdict;

std::vector<std::string> checked_method_names(std::vector<std::string> names) {
  std::vector<std::string> known{"auto"};
  for (const Method& method : methods()) known.push_back(method.name);
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw InputError(fmt::format("there is no method '{}'{}", name, suggestion(name, known)));
  }
  if (names.empty()) return known;
  std::vector<std::string> distinct;
  for (std::string& name : names) {
    if (std::ranges::find(distinct, name) == distinct.end()) distinct.push_back(std::move(name));
  }
  return distinct;
}

MethodTrial trial_of(const Result& result, size_t index) {
  const CandidateResult& candidate = result.candidates.at(index);
  MethodTrial trial{.method = result.method,
                    .verdict = candidate.optima.empty() || !candidate.posterior.empty()
                                   ? TrialVerdict::agrees
                                   : TrialVerdict::optimum,
                    .evaluations = result.evaluations.model + result.evaluations.reused,
                    .seconds = result.seconds,
                    .selected = result.selected ? result.candidates[*result.selected].name : "",
                    .log_evidence = candidate.log_evidence,
                    .ess = candidate.ess};
  if (!candidate.draws.values.empty()) {
    trial.draws = candidate.draws.values.row_block(0, candidate.parameters.size());
    for (size_t i = 0; i < trial.draws.rows(); ++i) {
      std::ranges::sort(trial.draws.row(i),
                        [](double a, double b) { return std::strong_order(a, b) < 0; });
    }
  }
  if (const auto flag = std::ranges::find_if(result.warnings, &Warning::flags);
      flag != result.warnings.end()) {
    trial.verdict = TrialVerdict::flagged;
    trial.reason = flag->message;
  }
  return trial;
}

/// Fills in the distance, and overrules a method that wrongly vouches for itself.
void set_against(const Comparison& comparison, MethodTrial& trial) {
  const MethodTrial& reference = comparison.reference;
  size_t furthest = 0;
  for (size_t i = 0; i < std::min(trial.draws.rows(), reference.draws.rows()); ++i) {
    const double distance = kolmogorov_distance(trial.draws.row(i), reference.draws.row(i));
    if (distance <= trial.distance) continue;
    trial.distance = distance;
    furthest = i;
  }
  if (trial.verdict != TrialVerdict::agrees) return;
  const double chance = 2.5 * std::sqrt(1 / trial.ess + 1 / reference.ess);
  const double gap = std::abs(trial.log_evidence.value - reference.log_evidence.value);
  const double error = std::hypot(trial.log_evidence.error, reference.log_evidence.error, 1e-4);
  if (trial.distance > std::fmax(kAgreeingDistance, chance)) {
    trial.reason = fmt::format("its posterior for {} is at a distance of {:.2f}",
                               comparison.parameters[furthest], trial.distance);
  } else if (gap > kAgreeingErrors * error) {
    trial.reason = fmt::format("its log evidence is {:.1f} standard errors away", gap / error);
  }
  if (!trial.reason.empty()) trial.verdict = TrialVerdict::differs;
}

/// The same options, with progress reported as one part of the whole comparison.
RunOptions for_part(RunOptions options, const std::string& method, size_t part, size_t parts) {
  options.method = method;
  if (options.on_progress) {
    options.on_progress = [=, outer = options.on_progress](Progress progress) {
      progress.stage = fmt::format("{}: {}", method, progress.stage);
      progress.fraction = (part + progress.fraction) / parts;
      outer(progress);
    };
  }
  return options;
}

}  // namespace

Comparison compare_methods(const Description& description, const RunOptions& options,
                           std::vector<std::string> names) {
  names = checked_method_names(std::move(names));
  RunOptions usual = complete_options(description, options);
  usual.tolerance = usual.tolerance.value_or(kTrialTolerance);
  usual.loo = false;
  RunOptions exacting = for_part(usual, "auto", 0, names.size() + 1);
  exacting.tolerance = *usual.tolerance / kReferenceExactness;
  exacting.ess = *usual.ess * kReferenceExactness;
  exacting.seed = *usual.seed ^ 1U;  // independent of the trial of `auto`
  if (!options.max_evaluations &&
      description.root.section("run").find("max_evaluations") == nullptr) {
    usual.max_evaluations = std::min(*usual.max_evaluations, kTrialEvaluations);
  }

  const Result reference = run_problem(description, exacting).result;
  const size_t candidate = reference.selected.value_or(0);
  Comparison comparison{.title = reference.title,
                        .seed = *usual.seed,
                        .candidates = reference.candidates.size(),
                        .parameters = reference.candidates[candidate].parameters,
                        .reference = trial_of(reference, candidate)};
  const auto interrupted = [&] { return options.interrupted && options.interrupted(); };
  for (size_t i = 0; i < names.size() && !interrupted(); ++i) {
    MethodTrial trial{.method = names[i]};
    try {
      trial = trial_of(
          run_problem(description, for_part(usual, names[i], i + 1, names.size() + 1)).result,
          candidate);
      set_against(comparison, trial);
    } catch (const InputError& refusal) {
      trial.reason = refusal.what();
    }
    comparison.trials.push_back(std::move(trial));
  }
  comparison.interrupted = interrupted();
  return comparison;
}

}  // namespace retrodict::impl
