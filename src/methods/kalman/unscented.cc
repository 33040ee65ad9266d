// Unscented Kalman inversion (Huang, Huang, Reich and Stuart 2022) and its Gaussian mixture form
// (Chen, Huang, Huang, Reich and Stuart 2024). A step raises the fit to the power 1 − h, then
// multiplies it by the posterior to the power h. The first is the second with one component.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "methods/ensemble.h"
#include "methods/kalman/kalman.h"
#include "methods/kalman/stencil.h"

namespace retrodict::impl {
namespace {

struct UnscentedSettings {
  size_t components = 1;
  size_t iterations = 0;
  size_t least_iterations = 0;
  double step = 0.5;
  double settled_below = 0;
};

/// Makes the mixture q into q^(1−h), matching each component's moments on `normals`. Returns the
/// log weights, which are not normalised.
Vector flatten(std::vector<Component>& components, double h, const Matrix& normals) {
  const Mixture before(components);
  Vector log_weights(components.size());
  for (size_t k = 0; k < components.size(); ++k) {
    Component& component = components[k];
    log_weights[k] =
        (1 - h) * std::log(component.weight) + h * component.covariance.log_root_determinant();
    component.covariance = component.covariance.scaled(1 / std::sqrt(1 - h));
    if (components.size() == 1) break;

    const Matrix shares =
        before.responsibilities(shifted(component.covariance.colour(normals), component.mean));
    Vector kept(normals.cols());
    for (size_t j = 0; j < kept.size(); ++j) kept[j] = std::pow(shares(k, j), h);
    const double total = sum(kept);
    log_weights[k] += std::log(total / kept.size());
    if (!(total > 0)) continue;
    kept = (1 / total) * kept;
    if (effective_size(kept) < 2.0 * normals.rows() + 2) continue;  // too few for a covariance
    const Moments moments = weighted_moments(normals, kept);
    if (const std::optional<Matrix> factor = cholesky(moments.covariance)) {
      component.mean = component.mean + component.covariance.colour(moments.mean);
      component.covariance = Covariance::from_factor(component.covariance.colour(*factor));
    }
  }
  return log_weights;
}

Approximation invert_unscented(const TargetPtr& target, const LeastSquares& problem,
                               const UnscentedSettings& settings, const Context& context) {
  const size_t d = problem.dimension();
  const double h = settings.step;
  const double reach = std::min(std::sqrt(d), 2.0);
  Random random = context.random.child("flatten");
  const Matrix normals = settings.components > 1
                             ? matched_normals(d, std::max<size_t>(1000, 100 * d), random)
                             : Matrix();
  Stencil stencil(problem, reach, 1 - h, context.random.child("stencil"));
  std::vector<Component> mixture =
      problem.starting_mixture(settings.components, context.random.child("start"));

  Approximation answer{target};
  const auto step = [&](size_t iteration) {
    std::vector<Component> next = mixture;
    Vector log_weights = flatten(next, h, normals);
    const std::vector<std::optional<Expansion>> probes = stencil.probe(next);
    double least_potential = kInfinity;
    for (size_t k = 0; k < next.size(); ++k) {
      if (!probes[k]) {
        next[k].covariance = next[k].covariance.scaled(std::sqrt(1 - h));
        log_weights[k] = -kInfinity;
        continue;
      }
      // The sums and differences of opposite sigma points span the same Y as the points do.
      Matrix y = probes[k]->slope;
      y.append_columns(reach * probes[k]->bend);
      assimilate(next[k], y, probes[k]->centre, h);
      log_weights[k] -= h * probes[k]->potential;
      least_potential = std::min(least_potential, probes[k]->potential);
    }
    if (iteration + 1 == settings.iterations && !stencil.has_foothold()) throw NoFoothold();
    set_log_weights(next, log_weights);
    const double change = mixture_change(mixture, next);
    mixture = std::move(next);
    if (least_potential == kInfinity) return false;
    record(answer.notes, "negative log posterior", least_potential);
    return has_settled(change, settings.settled_below, iteration) &&
           iteration + 1 >= settings.least_iterations;
  };
  if (iterate(context, settings.iterations, answer.notes, step)) {
    problem.conclude(answer, mixture, context);
  }
  return answer;
}

}  // namespace

Approximation fit_uki(const TargetPtr& target, const Context& context) {
  const ConfigNode& options = method_options(context, {"iterations", "step"});
  return invert_unscented(target, LeastSquares(target, "uki", context.budget),
                          {.iterations = options.count_or("iterations", 100, 1, 1'000'000),
                           .step = options.number_or("step", 0.5, 0.001, 0.999),
                           .settled_below = context.thrifty ? 3e-3 : 2e-7},
                          context);
}

Approximation fit_gmki(const TargetPtr& target, const Context& context) {
  const ConfigNode& options = method_options(context, {"components", "iterations", "step"});
  return invert_unscented(target, LeastSquares(target, "gmki", context.budget),
                          {.components = options.count_or("components", 10, 1, 1000),
                           .iterations = options.count_or("iterations", 100, 1, 1'000'000),
                           .least_iterations = 30,
                           .step = options.number_or("step", 0.5, 0.001, 0.999),
                           .settled_below = 0.01},
                          context);
}

}  // namespace retrodict::impl
