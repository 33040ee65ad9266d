// The ensemble smoother with multiple data assimilation (Emerick and Reynolds 2013): the data are
// assimilated several times, with perturbations, in shares that add up to one.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/ensemble.h"
#include "methods/kalman/kalman.h"
#include "methods/kalman/least_squares.h"

namespace retrodict::impl {
namespace {

/// The share that keeps the mean or the variance of the tempered misfit at what noise alone
/// would give (Iglesias and Yang 2021).
double misfit_share(const Matrix& rows, size_t data) {
  const Matrix misfits(1, rows.cols(), 0.5 * squared_lengths(rows));
  const double variance = sum(squared_lengths(deviations(misfits))) / rows.cols();
  const double half_count = 0.5 * data;
  return std::max(half_count / column_mean(misfits).front(), std::sqrt(half_count / variance));
}

/// (I + a aᵀ)⁻¹ b
Matrix solve_ridge(const Matrix& a, Matrix b) {
  Matrix root = Matrix::identity(a.rows());
  root.append_columns(a);
  return solve_cholesky(lower_factor(root), std::move(b));
}

/// Z Yᵀ (I + Y Yᵀ)⁻¹, through whichever of the data and the members are fewer.
Matrix kalman_gain(const Matrix& z, const Matrix& y) {
  if (y.rows() < y.cols()) return transpose(solve_ridge(y, y * transpose(z)));
  return transpose(y * solve_ridge(transpose(y), transpose(z)));
}

}  // namespace

Approximation fit_es_mda(const TargetPtr& target, const Context& context) {
  constexpr size_t kMostAdaptiveRounds = 50;
  const ConfigNode& options = method_options(context, {"members", "rounds"});
  const LeastSquares problem(target, "es-mda", context.budget);
  const size_t d = problem.dimension();
  const size_t usual = context.thrifty ? std::max(100UL, 2 * d) : std::max(500UL, 10 * d);
  const size_t count = options.count_or("members", usual, d + 2, 1'000'000);
  const bool adaptive = options.find("rounds") == nullptr;
  const size_t rounds = options.count_or("rounds", kMostAdaptiveRounds, 1, 10'000);

  Random random = context.random.child("members");
  Matrix members = matched_normals(d, count, random);
  double left = 1;
  Approximation answer{target};
  const auto step = [&](size_t round) {
    const Evaluation found = evaluate_survivors(
        members, random, [&](const Matrix& points) { return problem.evaluate(points); });
    record(answer.notes, "negative log posterior", sum(potentials(found)) / count);
    Matrix rows = problem.data_rows(found, Vector(count, 1.0 / count), 1.0 / count);
    if (rows.empty()) return true;
    const double wanted = adaptive ? misfit_share(rows, problem.data_count()) : 1.0 / rounds;
    const double share = round + 1 == rounds ? left : std::min(wanted, left);
    left -= share;
    record(answer.notes, "share of the data assimilated", 1 - left);

    rows = std::sqrt(share) * std::move(rows);
    const double scale = 1 / std::sqrt(count);
    const Matrix gain = kalman_gain(deviations(members, scale), deviations(rows, scale));
    members = members + gain * (deviations(random.normals(rows.rows(), count)) - rows);
    return left <= 0;
  };
  if (iterate(context, rounds, answer.notes, step)) {
    answer.set_particles(target->from_normal(members), count, context);
  }
  return answer;
}

}  // namespace retrodict::impl
