// Stein variational gradient descent (Liu and Wang 2016), plain or affine-invariant (Chen, Huang,
// Huang, Reich and Stuart 2023).

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "methods/ensemble.h"
#include "methods/variational/variational.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

Matrix squared_distances(const Matrix& points) {
  Matrix distances = transpose(points) * points;
  const Vector lengths = diagonal(distances);
  for (size_t i = 0; i < lengths.size(); ++i) {
    for (size_t j = 0; j < lengths.size(); ++j) {
      distances(i, j) = std::max(lengths[i] + lengths[j] - 2 * distances(i, j), 0.0);
    }
  }
  return distances;
}

double median_bandwidth(Vector distances, size_t count) {
  const auto middle = distances.begin() + (distances.size() + count) / 2;  // past the diagonal's 0s
  std::ranges::nth_element(distances, middle);
  return *middle / std::log(count + 1.0);
}

struct SteinField {
  Matrix velocity;
  double discrepancy =
      0;  ///< the kernel Stein discrepancy: the velocity's size in the kernel's norm
};

/// For the kernel exp(−r²/b), at centred points with the log posterior's gradients `scores`.
SteinField stein_field(const Matrix& points, const Matrix& scores, bool affine) {
  const size_t count = points.cols();
  const double d = points.rows();
  const Matrix distances = squared_distances(points);
  const double b = affine ? 2 * d : median_bandwidth(distances.values(), count);
  const Matrix kernel(count, count, exp_each((-1 / b) * distances.values()));
  const Vector masses = kernel * Vector(count, 1.0);

  const Matrix attraction = scores * kernel;
  Matrix repulsion = points * kernel;
  for (size_t r = 0; r < points.rows(); ++r) {
    for (size_t j = 0; j < count; ++j) {
      repulsion(r, j) = 2 / b * (masses[j] * points(r, j) - repulsion(r, j));
    }
  }
  const double square = dot(scores.values(), (attraction + 2.0 * repulsion).values()) +
                        2 * d / b * sum(masses) -
                        4 / (b * b) * dot(kernel.values(), distances.values());
  return {(1.0 / count) * (attraction + repulsion), std::sqrt(std::max(square, 0.0)) / count};
}

}  // namespace

Approximation fit_svgd(const TargetPtr& target, const Context& context) {
  constexpr double kLongestMove = 0.5;  // of any particle, in the ensemble's standard deviations
  const ConfigNode& options =
      method_options(context, {"iterations", "kernel", "particles", "start"});
  const size_t d = target->dimension();
  const size_t usual = context.thrifty ? std::max(20UL, 2 * d) : std::max(200UL, 4 * d);
  const size_t count = options.count_or("particles", usual, d + 2, std::max(usual, 5000UL));
  const size_t iterations =
      options.count_or("iterations", context.thrifty ? 200 : 1000, 1, 10'000'000);
  const bool affine = options.choice_or_first("kernel", {"affine", "plain"}) == 0;
  const size_t patience = context.thrifty ? 15 : 40;

  Random random = context.random.child("particles");
  Approximation answer{target};
  Matrix particles;
  if (options.choice_or_first("start", {"modes", "prior"}) == 1) {
    particles = target->from_normal(matched_normals(d, count, random));
  } else {
    if (!search_first(answer, context)) return answer;
    particles =
        matched_draws(Mixture(heavy_modes(*answer.search, count).components), count, random);
    answer.search.reset();  // the particles grew from it, so the audit makes its own
  }
  Matrix last_velocity;
  Matrix best =
      particles;  // the step is always near its limit, so the last state may be a jolted one
  double h = kInfinity;
  double least_discrepancy = kInfinity;
  size_t last_gain = 0;
  const auto step = [&](size_t iteration) {
    const Evaluation found = evaluate_survivors(particles, random, [&](const Matrix& points) {
      return answer.target->evaluate(points, Target::Extra::gradient);
    });
    const Matrix spread = lower_factor(deviations(particles, 1 / std::sqrt(count)));
    const Matrix frame = affine ? spread : Matrix::diagonal(answer.target->traits().scale);
    const SteinField field = stein_field(solve_lower(frame, deviations(particles)),
                                         transpose(frame) * found.gradient, affine);
    record(answer.notes, "objective", field.discrepancy);
    const Matrix velocity = frame * field.velocity;

    // The step grows until the field turns against the last move.
    const Matrix whitened = solve_lower(spread, velocity);
    if (!last_velocity.empty()) {
      h *= dot(whitened.values(), solve_lower(spread, last_velocity).values()) > 0 ? 1.2 : 0.5;
    }
    const double fastest = std::sqrt(largest(squared_lengths(whitened)));
    if (!(fastest > 0 && fastest < kInfinity)) return true;
    h = std::min(h, kLongestMove * std::sqrt(d) / fastest);
    if (field.discrepancy < 0.9 * least_discrepancy) {
      least_discrepancy = field.discrepancy;
      last_gain = iteration;
      best = particles;
    }
    particles = particles + h * velocity;
    last_velocity = velocity;
    return iteration >= last_gain + patience;
  };
  if (iterate(context, iterations, answer.notes, step)) {
    answer.set_particles(best, count, context);
  }
  return answer;
}

}  // namespace retrodict::impl
