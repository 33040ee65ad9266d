#include "checks/gradients.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

/// The log-likelihood below which a point is far from the answer: that of the worst draw, or
/// three standard errors from an optimum. With neither, no point is known to be far.
double least_relevant_likelihood(const CandidateResult& found) {
  constexpr double kThreeErrors = 4.5;
  double least = kNaN;
  for (const double value : found.draws.log_likelihood) least = std::fmin(least, value);
  for (const Optimum& optimum : found.optima)
    least = std::fmin(least, optimum.log_likelihood - kThreeErrors);
  return std::isnan(least) ? -kInfinity : least;
}

bool same_to_rounding(const Vector& a, const Vector& b) {
  return std::ranges::equal(
      a, b, [](double x, double y) { return std::abs(x - y) <= 1e-12 * std::abs(x); });
}

}  // namespace

std::vector<Diagnostic> judge_gradients(const Candidate& candidate, CandidateResult& found) {
  const UndefinedGradients seen = candidate.undefined_gradients();
  if (seen.count == 0) return {};
  found.diagnostics.emplace_back("undefined_gradients", seen.count);
  const std::vector<std::string> names = pick(found.parameters, free_parameters(found));
  NamedValues example;
  for (size_t i = 0; i < seen.example.size(); ++i) example.emplace_back(names[i], seen.example[i]);
  const Diagnostic::Facts facts{
      {"count", 1.0 * seen.count}, {"name", names[seen.parameter]}, {"example", example}};
  if (!found.optima.empty() && found.draws.values.empty()) {
    const Vector best = pick(found.optima[0].values, free_parameters(found));
    bool stuck = same_to_rounding(best, seen.example);
    for (size_t c = 0; c < seen.latest.cols(); ++c)
      stuck = stuck || same_to_rounding(best, seen.latest.column(c));
    if (stuck) return {flag("undefined-gradient", facts, "optimum")};
  }
  if (seen.log_likelihood < least_relevant_likelihood(found)) return {};
  return {note("undefined-gradient", facts)};
}

}  // namespace retrodict::impl
