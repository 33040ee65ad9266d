// Natural-gradient descent of KL(Gaussian mixture ‖ posterior) without derivatives, in two forms:
// for a sum of squares (Che, Chen, Huan, Huang and Wang 2025), and for any posterior from its
// values alone (Che, Chen, Huang, Mao and Wang 2026).

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "methods/ensemble.h"
#include "methods/kalman/stencil.h"
#include "methods/variational/variational.h"

namespace retrodict::impl {
namespace {

/// What the other components do to one: −∇ log q at its mean is `pull`, and the positive part of
/// ∇² log q there is rootᵀ·root.
struct Repulsion {
  Vector pull;
  Matrix root;
};

Repulsion repulsion_at(const Vector& point, const std::vector<Component>& mixture,
                       const Vector& shares) {
  std::vector<Vector> pulls;
  Repulsion result{Vector(point.size())};
  for (size_t i = 0; i < mixture.size(); ++i) {
    pulls.push_back(mixture[i].covariance.solve(Matrix::repeat(point - mixture[i].mean)).values());
    result.pull = result.pull + shares[i] * pulls.back();
  }
  for (size_t i = 0; i < mixture.size(); ++i) {
    result.root.append_rows(
        Matrix(1, point.size(), std::sqrt(shares[i]) * (pulls[i] - result.pull)));
  }
  return result;
}

/// C'⁻¹ = (1 − h) C⁻¹ + h (H + E) and m' = m − h C' (g − pull), where H is the Gauss-Newton matrix
/// with a diagonal term for the residuals' own curvature.
void quadrature_step(Component& component, const Expansion& probe, const Repulsion& repulsion,
                     double h) {
  Vector bends = squared_lengths(probe.bend);
  for (double& bend : bends) bend = std::sqrt(6 * bend);
  Matrix y = probe.slope;
  y.append_rows(Matrix::diagonal(bends));
  y.append_rows(repulsion.root * component.covariance.factor());
  Vector f = probe.centre;
  f.resize(y.rows());
  const double inflation = 1 / std::sqrt(1 - h);
  component.covariance = component.covariance.scaled(inflation);
  assimilate(component, inflation * y, f, h);
  component.mean = component.mean + h * component.covariance.colour(
                                            component.covariance.whiten_gradient(repulsion.pull));
}

Approximation descend_least_squares(const TargetPtr& target, size_t count, const Context& context) {
  constexpr double kReach = 0.1;  // in standard deviations; wide enough to ride over solver noise
  constexpr size_t kLeastIterations = 30;
  constexpr double kSettledBelow = 0.02;
  const size_t iterations = context.options.count_or("iterations", 200, 1, 1'000'000);
  const double h = context.options.number_or("step", 0.5, 0.001, 0.999);
  const LeastSquares problem(target, "gmvi with form = \"least-squares\"", context.budget);
  Stencil stencil(problem, kReach, 1, context.random.child("stencil"));
  std::vector<Component> mixture = problem.starting_mixture(count, context.random.child("start"));

  Approximation answer{target};
  const auto step = [&](size_t iteration) {
    std::vector<Component> next = mixture;
    const std::vector<std::optional<Expansion>> probes = stencil.probe(next);
    if (iteration + 1 == iterations && !stencil.has_foothold()) throw NoFoothold();
    const Mixture density(mixture);
    Vector log_weights(count, -kInfinity);
    double objective = 0;
    double probed_weight = 0;
    for (size_t k = 0; k < count; ++k) {
      if (!probes[k]) continue;
      const Matrix mean = Matrix::repeat(mixture[k].mean);
      const Vector shares = density.responsibilities(mean).values();
      quadrature_step(next[k], *probes[k], repulsion_at(mixture[k].mean, mixture, shares), h);
      const double excess = density.log_density(mean).front() + probes[k]->potential;
      log_weights[k] = std::log(mixture[k].weight) - h * excess;
      objective += mixture[k].weight * excess;
      probed_weight += mixture[k].weight;
    }
    set_log_weights(next, log_weights);
    const double change = mixture_change(mixture, next);
    mixture = std::move(next);
    if (probed_weight == 0) return false;
    record(answer.notes, "objective", objective / probed_weight);
    return change < kSettledBelow && iteration + 1 >= kLeastIterations;
  };
  if (iterate(context, iterations, answer.notes, step)) problem.conclude(answer, mixture, context);
  return answer;
}

/// The natural gradient for one component, in its own whitened coordinates.
struct SampledGradient {
  double excess = kInfinity;  ///< the mean of log q + V
  Vector slope;
  Spectrum curvature;
};

/// `excess` is log q + V at the component's points. A failed point counts as the worst of the rest.
SampledGradient sampled_gradient(const Matrix& normals, Vector excess) {
  double worst = -kInfinity;
  for (double value : excess) worst = std::isfinite(value) ? std::max(worst, value) : worst;
  if (worst == -kInfinity) return {};
  for (double& value : excess) value = std::isfinite(value) ? value : worst + 1;
  const double mean = sum(excess) / excess.size();
  Matrix weighted = normals;
  for (size_t r = 0; r < weighted.rows(); ++r) {
    for (size_t j = 0; j < excess.size(); ++j) weighted(r, j) *= excess[j] - mean;
  }
  return {mean, column_mean(weighted),
          symmetric_spectrum((1.0 / excess.size()) * (weighted * transpose(normals)))};
}

/// Each component takes its own step, short enough to change no variance by more than a factor e^h
/// and to move the mean by a few standard deviations at most.
void sampled_step(Component& component, const SampledGradient& gradient, double longest) {
  const Vector& values = gradient.curvature.values;
  const double h =
      longest / std::max({1.0, -values.front(), values.back(), 0.3 * norm(gradient.slope)});
  component.mean = component.mean - h * component.covariance.colour(gradient.slope);
  const Matrix stretch =
      gradient.curvature.map([h](double value) { return std::exp(-0.5 * h * value); });
  component.covariance =
      Covariance::from_factor(lower_factor(component.covariance.colour(stretch)));
}

Approximation descend_black_box(const TargetPtr& target, size_t count, const Context& context) {
  const TargetTraits& traits = target->traits();
  const size_t d = target->dimension();
  const size_t iterations =
      context.options.count_or("iterations", context.thrifty ? 100 : 300 + 10 * d, 1, 1'000'000);
  const double longest = context.options.number_or("step", 0.9, 0.001, 0.999);
  const size_t each = std::max<size_t>(4 * d, context.thrifty ? 8 : 32);
  Random random = context.random.child("points");
  Matrix starts = target->from_normal(matched_normals(d, count, random));
  if (count == 1 || traits.start) starts.set_column(0, traits.start.value_or(traits.centre));
  std::vector<Component> mixture;
  mixture.reserve(count);
  for (size_t k = 0; k < count; ++k) {
    mixture.push_back({1.0 / count, starts.column(k), Covariance::from_sds(traits.scale)});
  }

  Approximation answer{target};
  const auto step = [&](size_t iteration) {
    std::vector<Matrix> normals;
    Matrix points(d, count * each);
    for (size_t k = 0; k < count; ++k) {
      normals.push_back(matched_normals(d, each, random));
      points.set_columns(k * each,
                         shifted(mixture[k].covariance.colour(normals[k]), mixture[k].mean));
    }
    const Matrix excess(
        count, each, Mixture(mixture).log_density(points) + potentials(target->evaluate(points)));
    // The second half of the run cools to a tenth of the step, to average out the sampling noise.
    const double late = std::max(2.0 * iteration / iterations - 1, 0.0);
    const double h = longest * (0.55 + 0.45 * std::cos(std::numbers::pi * late));
    Vector log_weights(count, -kInfinity);
    double objective = 0;
    for (size_t k = 0; k < count; ++k) {
      const SampledGradient gradient =
          sampled_gradient(normals[k], excess.row_block(k, 1).values());
      if (gradient.excess == kInfinity) {
        mixture[k].mean = target->from_normal(random.normals(d, 1)).values();
        continue;
      }
      sampled_step(mixture[k], gradient, h);
      log_weights[k] = std::log(mixture[k].weight) - 0.5 * h * gradient.excess;
      objective += mixture[k].weight * gradient.excess;
    }
    if (iteration == 0 && std::ranges::max(log_weights) == -kInfinity) throw NoFoothold();
    set_log_weights(mixture, log_weights);
    record(answer.notes, "objective", objective);
    return iteration + 1 == iterations;
  };
  if (iterate(context, iterations, answer.notes, step)) answer.set_mixture(mixture, context);
  return answer;
}

}  // namespace

Approximation fit_gmvi(const TargetPtr& target, const Context& context) {
  const ConfigNode& options = method_options(context, {"components", "form", "iterations", "step"});
  const size_t count = options.count_or("components", 10, 1, 1000);
  const bool squares = options.find("form")
                           ? options.at("form").choice({"least-squares", "black-box"}) == 0
                           : LeastSquares::serves(*target);
  return squares ? descend_least_squares(target, count, context)
                 : descend_black_box(target, count, context);
}

}  // namespace retrodict::impl
