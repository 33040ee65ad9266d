#include "support/approximations.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "support/problems.h"

namespace retrodict::impl {

MethodRun::MethodRun(const std::string& problem, const std::string& options, std::uint64_t seed,
                     size_t most_evaluations)
    : budget(std::make_shared<Budget>(Budget::Limits{.evaluations = most_evaluations})),
      target(target_from(problem, {.budget = budget})),
      context{.budget = *budget,
              .random = Random(seed),
              .options = parse_description(options, "options.toml", ".").root} {}

LinearOracle::LinearOracle() : prior_mean{1, -1, 0} {
  problem = R"toml(
    constants.A = [[2, 1, 0], [1, 3, -1], [0, 4, 2], [5, -1, 1], [1, 1, 1]]
    constants.spread = [[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 3]]
    data.y = [1, -2, 0.5, 4, 2]
    likelihood.y = "normal(A @ theta, 0.5)"
    prior.theta = "multi_normal([1, -1, 0], spread)"
  )toml";
  const Matrix a = Matrix::from_rows({{2, 1, 0}, {1, 3, -1}, {0, 4, 2}, {5, -1, 1}, {1, 1, 1}});
  const Matrix spread = Matrix::from_rows({{2, 0.5, 0}, {0.5, 1, -0.3}, {0, -0.3, 3}});
  const Vector y{1, -2, 0.5, 4, 2};
  prior_precision = solve_cholesky(*cholesky(spread), Matrix::identity(3));
  precision = prior_precision + 4.0 * (transpose(a) * a);
  mean =
      solve_cholesky(*cholesky(precision), prior_precision * prior_mean + 4.0 * (transpose(a) * y));
  const Matrix factor = *cholesky(a * spread * transpose(a) + 0.25 * Matrix::identity(5));
  const Vector surprise = solve_lower(factor, y - a * prior_mean);
  log_evidence = -0.5 * (dot(surprise, surprise) + 5 * kLogTwoPi) - log_diagonal(factor);
}

double LinearOracle::error(const Vector& other_mean, const Matrix& other_covariance) const {
  const Matrix whiten = transpose(*cholesky(precision));
  Vector errors = (whiten * other_covariance * transpose(whiten) - Matrix::identity(3)).values();
  append(errors, whiten * (other_mean - mean));
  if (!all_finite(errors)) return kInfinity;
  return std::max(std::ranges::max(errors), -std::ranges::min(errors));
}

double LinearOracle::error(const Fit& fit) const {
  const Vector overall = Matrix::from_columns(fit.means) * fit.weights;
  Matrix covariance(3, 3);
  for (size_t k = 0; k < fit.weights.size(); ++k) {
    const Vector offset = fit.means[k] - overall;
    covariance = covariance + fit.weights[k] * (fit.covariances[k] + outer(offset, offset));
  }
  return error(overall, covariance);
}

const char* const kTwoModeProblem = R"toml(
  data.y = 4
  likelihood.y = "normal((a - b)^2, 1)"
  prior = { a = "normal(0.5, 1)", b = "normal(0, 1)" }
)toml";

const char* const kRidgeProblem = R"toml(
  data = { across = 0, along = 1 }
  likelihood = { across = "normal(b - a^2, 0.1)", along = "normal(a, 1)" }
  prior = { a = "normal(0, 10)", b = "normal(0, 10)" }
)toml";

double upper_share(const Matrix& points) {
  double count = 0;
  for (size_t j = 0; j < points.cols(); ++j) count += points(0, j) > points(1, j) ? 1 : 0;
  return count / points.cols();
}

Moments parameter_moments(const Approximation& answer) {
  return weighted_moments(answer.target->to_parameters(answer.points).points, {});
}

bool has_warning(const Inference& inference, const std::string& code) {
  return std::ranges::count(inference.warnings, code, &Diagnostic::code) > 0;
}

}  // namespace retrodict::impl
