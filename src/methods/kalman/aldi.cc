// Affine-invariant interacting Langevin dynamics (Garbuno-Inigo, Nüsken and Reich 2020), with the
// ensemble's regression of the residuals on the parameters in place of their derivatives.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/ensemble.h"
#include "methods/kalman/kalman.h"
#include "methods/kalman/least_squares.h"

namespace retrodict::impl {
namespace {

/// Moves the members on by at most `longest` in time, and returns the time taken. With the
/// regression and the covariance held still, the dynamics are an Ornstein-Uhlenbeck process, and
/// the step solves that exactly. An Euler step of the same length would inflate the variances.
double advance_langevin(Matrix& members, const Matrix& rows, double longest, Random& random) {
  const double count = members.cols();
  const Matrix factor = lower_factor(deviations(members, 1 / std::sqrt(count)));
  const Matrix whitened = solve_lower(factor, deviations(members));
  const Matrix slope = (1 / count) * (whitened * transpose(deviations(rows)));
  const Spectrum curvature = symmetric_spectrum(slope * transpose(slope));
  const Matrix drift = ((members.rows() + 1) / count) * whitened - slope * rows;

  // Far from the posterior, short steps keep the ensemble from collapsing where it first lands.
  const double h = std::min(longest, 0.5 / curvature.values.back());
  const auto elapsed = [h](double rate) {  // ∫ exp(−rate·t) dt over the step
    return rate * h < 1e-9 ? h : -std::expm1(-rate * h) / rate;
  };
  const Matrix noise = curvature.map([&](double rate) {
    return std::sqrt(2 * elapsed(2 * rate));
  }) * random.normals(members.rows(), members.cols());
  members = members + factor * (curvature.map(elapsed) * drift + noise);
  return h;
}

/// The snapshots' columns, reordered so that each member's path is contiguous.
Matrix paths_of(const std::vector<Matrix>& snapshots) {
  Matrix paths(snapshots.front().rows(), snapshots.front().cols() * snapshots.size());
  for (size_t t = 0; t < snapshots.size(); ++t) {
    for (size_t j = 0; j < snapshots[t].cols(); ++j) {
      paths.set_column(j * snapshots.size() + t, snapshots[t].column(j));
    }
  }
  return paths;
}

}  // namespace

Approximation fit_aldi(const TargetPtr& target, const Context& context) {
  constexpr double kBurnIn = 6;  // in units of the relaxation time, which is 1 at the posterior
  const ConfigNode& options = method_options(context, {"iterations", "members", "step"});
  const LeastSquares problem(target, "aldi", context.budget);
  const size_t d = problem.dimension();
  const size_t usual = context.thrifty ? std::max(16UL, 2 * d + 2) : std::max(100UL, 4 * d);
  const size_t count = options.count_or("members", usual, d + 2, 1'000'000);
  const size_t iterations = options.count_or("iterations", 2000, 1, 10'000'000);
  const double longest = options.number_or("step", context.thrifty ? 0.2 : 0.1, 1e-4, 1);
  const double wanted_ess = context.thrifty ? std::min(context.ess, 200.0) : context.ess;

  Random random = context.random.child("members");
  Matrix members = shifted(matched_normals(d, count, random), problem.start());
  std::vector<Matrix> snapshots;
  double time = 0;
  // Snapshots one unit apart have a correlation of 1/e.
  const auto worth = [&] { return count * (1 + std::tanh(0.5) * (snapshots.size() - 1.0)); };
  Approximation answer{target};
  const auto step = [&](size_t) {
    const Evaluation found = evaluate_survivors(
        members, random, [&](const Matrix& points) { return problem.evaluate(points); });
    record(answer.notes, "negative log posterior", sum(potentials(found)) / count);
    if (time >= kBurnIn + snapshots.size()) {
      snapshots.push_back(members);
      if (worth() >= wanted_ess) return true;
    }
    Matrix rows = problem.data_rows(found, Vector(count, 1.0 / count), 1.0 / count);
    rows.append_rows(members);
    time += advance_langevin(members, rows, longest, random);
    return false;
  };
  if (!iterate(context, iterations, answer.notes, step)) return answer;
  if (snapshots.empty()) snapshots.push_back(members);
  answer.set_particles(target->from_normal(paths_of(snapshots)), worth(), context);
  answer.notes.sample.kind = Sample::Kind::replicates;
  answer.notes.sample.groups = count;
  return answer;
}

}  // namespace retrodict::impl
