#include "checks/failures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "checks/cliffs.h"
#include "density/borders.h"
#include "forward/ode/outcome.h"

namespace retrodict::impl {
namespace {

/// By cause, the commonest first.
std::vector<Failure> gather_failures(const std::vector<CandidatePtr>& candidates) {
  std::vector<Failure> all;
  for (const CandidatePtr& candidate : candidates) {
    for (Failure& failure : candidate->failures()) {
      const auto same = std::ranges::find(all, failure.cause, &Failure::cause);
      if (same == all.end()) {
        all.push_back(std::move(failure));
      } else {
        same->count += failure.count;
      }
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Failure::count);
  return all;
}

std::string describe_failure(const Failure& failure) {
  constexpr size_t kShown = 8;
  std::vector<std::string> values;
  for (const auto& [name, value] : failure.example) {
    values.push_back(values.size() < kShown ? fmt::format("{} = {:.6g}", name, value) : "…");
    if (values.size() > kShown) break;
  }
  return values.empty() ? failure.cause
                        : fmt::format("at {}: {}", fmt::join(values, ", "), failure.cause);
}

/// Candidates that share model runs share their failures. A solution that blows up predicts
/// nothing, so blow-ups nearby count only if what they cut off would show in the log evidence,
/// whose standard error is given.
bool failures_border_on(const Candidate& candidate, const Matrix& draws, double error,
                        const std::vector<CandidatePtr>& all, const Budget& limit) {
  const TargetPtr target = candidate.target();
  const Matrix points = target->from_parameters(draws).points;
  const auto borders_but_for = [&](std::string_view cause) {
    Matrix failed;
    for (const CandidatePtr& other : all) {
      const Matrix own = other->failed_points(cause);
      if (!own.empty() && other->target()->traits().likelihood_id == target->traits().likelihood_id)
        failed.append_columns(own);
    }
    if (failed.empty()) return false;
    limit.require(0);
    return borders_on(points, target->from_parameters(failed).points, limit);
  };
  if (draws.empty() || !borders_but_for({})) return false;
  try {
    return borders_but_for(cause_of(Outcome::blows_up)) ||
           ends_at_a_cliff(*target, points, std::fmax(error, kDefaultTolerance));
  } catch (const Stopped&) {
    return true;
  }
}

}  // namespace

std::optional<Diagnostic> judge_failures(const Problem& problem, Findings& findings,
                                         const Budget& limit, Result& result) {
  result.failures = gather_failures(problem.candidates);
  if (result.failures.empty()) return std::nullopt;
  const std::string example = describe_failure(result.failures[0]);
  const auto is_empty = [](const CandidateResult& one) {
    return one.posterior.empty() && one.optima.empty();
  };
  const Evaluations& spent = result.evaluations;
  if (std::ranges::all_of(result.candidates, is_empty) &&
      2 * spent.failed >= spent.model + spent.reused) {
    throw std::runtime_error(
        fmt::format("the model failed at every point that was tried, for example {}", example));
  }
  bool bordered = false;
  for (size_t k = 0; k < result.candidates.size(); ++k) {
    const CandidateResult& candidate = result.candidates[k];
    const Matrix& draws = candidate.draws.values;
    if (draws.empty()) continue;
    try {
      if (!failures_border_on(*problem.candidates[k], free_rows(candidate, draws),
                              candidate.log_evidence.error, problem.candidates, limit))
        continue;
    } catch (const Stopped&) {
      return flag("cut-short", {{"count", 1.0 * spent.failed}, {"example", example}}, "failures");
    }
    bordered = true;
    findings.inferences[k].warnings.push_back(
        flag("failures-near-posterior", {{"example", example}}));
  }
  if (bordered) return std::nullopt;
  return note("model-failures", {{"count", 1.0 * spent.failed}, {"example", example}});
}

}  // namespace retrodict::impl
