#include "checks/failures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

constexpr size_t kDrawsCompared = 1000;
constexpr double kLeastRadius = 0.25;   // posterior standard deviations
constexpr double kBorderShare = 0.005;  // of the draws

/// The distance from each of `from` to the nearest of `to` that is not the same point.
Vector nearest_distances(const Matrix& from, const Matrix& to, const Budget& limit) {
  Vector nearest(from.cols(), kInfinity);
  Vector squares(from.cols());
  for (size_t t = 0; t < to.cols(); ++t) {
    limit.require(0);
    std::ranges::fill(squares, 0);
    for (size_t i = 0; i < from.rows(); ++i) {
      const double other = to(i, t);
      for (size_t f = 0; f < from.cols(); ++f)
        squares[f] += (from(i, f) - other) * (from(i, f) - other);
    }
    for (size_t f = 0; f < from.cols(); ++f)
      nearest[f] = squares[f] > 0 && squares[f] < nearest[f] ? squares[f] : nearest[f];
  }
  for (double& distance : nearest) distance = std::sqrt(distance);
  return nearest;
}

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

/// Candidates that share model runs share their failures.
bool failures_border_on(const Candidate& candidate, const Matrix& draws,
                        const std::vector<CandidatePtr>& all, const Budget& limit) {
  const TargetPtr target = candidate.target();
  Matrix failed;
  for (const CandidatePtr& other : all) {
    const Matrix points = other->failed_points();
    if (points.empty() || other->target()->traits().likelihood_id != target->traits().likelihood_id)
      continue;
    failed.append_columns(points);
  }
  if (failed.empty() || draws.empty()) return false;
  limit.require(0);
  Matrix points = target->from_parameters(draws).points;
  Indices spaced;
  for (size_t p = 0; p < points.cols(); p += 1 + points.cols() / kDrawsCompared) {
    if (all_finite(points.column(p))) spaced.push_back(p);
  }
  if (spaced.empty()) return true;
  points = points.columns(spaced);
  Random unused(0);
  const Matrix factor = fit_mixture(points, {}, 1, 1, unused).components()[0].covariance.factor();
  points = solve_lower(factor, points);
  const Vector to_failure =
      nearest_distances(points, solve_lower(factor, target->from_parameters(failed).points), limit);
  const double radius = std::max(
      kLeastRadius, weighted_quantiles(nearest_distances(points, points, limit), {}, {0.9})[0]);
  return std::ranges::count_if(to_failure, [&](double distance) { return distance < radius; }) >
         kBorderShare * points.cols();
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
      if (!failures_border_on(*problem.candidates[k],
                              draws.row_block(0, candidate.parameters.size()), problem.candidates,
                              limit))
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
