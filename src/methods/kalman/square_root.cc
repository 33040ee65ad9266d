// Ensemble Kalman inversion in its Bayesian square-root form (Huang, Huang, Reich and Stuart
// 2022): inflate the ensemble, then assimilate the data and the prior together with weight h.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/ensemble.h"
#include "methods/kalman/kalman.h"
#include "methods/kalman/least_squares.h"

namespace retrodict::impl {
namespace {

Component gaussian_of(const Matrix& members) {
  return {
      1, column_mean(members),
      Covariance::from_factor(lower_factor(deviations(members, 1 / std::sqrt(members.cols()))))};
}

/// The members after assimilating `rows` = 0 with noise covariance I/h.
Matrix square_root_update(const Matrix& members, const Matrix& rows, double h, bool adjustment) {
  const double root_count = std::sqrt(members.cols());
  const Matrix z = deviations(members, 1 / root_count);
  const Matrix y_transposed = transpose(deviations(rows, 1 / root_count));
  const Spectrum gram = symmetric_spectrum(y_transposed * transpose(y_transposed));
  const auto shrinkage = [h](double value) { return 1 / (1 + h * std::max(value, 0.0)); };
  const auto square_root = [](double value) { return std::sqrt(std::max(value, 0.0)); };
  const Matrix inverse = gram.map(shrinkage);  // S⁻¹
  const Vector mean =
      column_mean(members) - h * (z * (inverse * (y_transposed * column_mean(rows))));

  Matrix spread;
  if (adjustment) {
    // A linear map of the parameters, Z' = L (Wᵀ S⁻¹ W)^½ Wᵀ, where Z = L Wᵀ and Wᵀ W = I.
    const Matrix factor = lower_factor(z);
    const Matrix basis = solve_lower(factor, z);
    spread =
        factor * symmetric_spectrum(basis * inverse * transpose(basis)).map(square_root) * basis;
  } else {
    // A recombination of the members, Z' = Z S^(−½).
    spread = z * gram.map([&](double value) { return square_root(shrinkage(value)); });
  }
  return shifted(deviations(spread, root_count), mean);
}

}  // namespace

Approximation fit_eki(const TargetPtr& target, const Context& context) {
  const ConfigNode& options = method_options(context, {"iterations", "members", "step", "variant"});
  const LeastSquares problem(target, "eki", context.budget);
  const size_t d = problem.dimension();
  const size_t usual = std::max<size_t>(2 * d + 2, context.thrifty ? 0 : std::min(10 * d, 100UL));
  const size_t count = options.count_or("members", usual, d + 1, std::max(usual, 5000UL));
  const size_t iterations = options.count_or("iterations", 100, 1, 1'000'000);
  const double h = options.number_or("step", 0.5, 0.001, 0.999);
  const bool adjustment = options.choice_or_first("variant", {"adjustment", "transform"}) == 0;
  const double settled_below = context.thrifty ? 3e-3 : 1e-5;

  Random random = context.random.child("members");
  Matrix members = shifted(matched_normals(d, count, random), problem.start());
  Approximation answer{target};
  const auto step = [&](size_t iteration) {
    Matrix inflated = shifted(deviations(members, 1 / std::sqrt(1 - h)), column_mean(members));
    const Evaluation found = evaluate_survivors(
        inflated, random, [&](const Matrix& points) { return problem.evaluate(points); });
    record(answer.notes, "negative log posterior", sum(potentials(found)) / count);
    Matrix rows = problem.data_rows(found, Vector(count, 1.0 / count), (1 - h) / count);
    rows.append_rows(inflated);
    const Component before = gaussian_of(members);
    members = square_root_update(inflated, rows, h, adjustment);
    return has_settled(mixture_change({before}, {gaussian_of(members)}), settled_below, iteration);
  };
  if (iterate(context, iterations, answer.notes, step)) {
    problem.conclude(answer, {gaussian_of(members)}, context);
  }
  return answer;
}

}  // namespace retrodict::impl
