// Gaussian variational inference as a gradient flow of KL(N(m, A Aᵀ) ‖ posterior) (Chen, Huang,
// Huang, Reich and Stuart 2023). Expectations are averages over m + A ξ for one fixed set of ξ that
// integrates cubics exactly, so the objective is a smooth function and each step can be checked.

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/ensemble.h"
#include "methods/variational/variational.h"

namespace retrodict::impl {
namespace {

enum class Metric { fisher_rao, wasserstein, euclidean };

struct GaussianState {
  Vector mean;
  Matrix root;                   ///< A
  Matrix factor;                 ///< the Cholesky factor of A Aᵀ
  double objective = kInfinity;  ///< the KL divergence less the log evidence
  Vector gradient;               ///< E ∇V, where V = −log posterior
  Matrix moment;                 ///< E ∇V ξᵀ = (E ∇²V) A

  /// Aᵀ (E ∇²V) A − I, which vanishes at the optimum.
  Matrix excess_curvature() const {
    const Matrix product = transpose(root) * moment;
    return 0.5 * (product + transpose(product)) - Matrix::identity(mean.size());
  }
};

GaussianState measure_gaussian(const Target& target, Vector mean, Matrix root,
                               const Matrix& normals) {
  GaussianState state{std::move(mean), std::move(root)};
  const Evaluation found =
      target.evaluate(shifted(state.root * normals, state.mean), Target::Extra::gradient);
  const double count = normals.cols();
  state.factor = lower_factor(state.root);
  const double entropy = log_diagonal(state.factor) + 0.5 * normals.rows() * (1 + kLogTwoPi);
  const double objective = -sum(found.log_likelihood + found.log_prior) / count - entropy;
  if (!std::isfinite(objective) || !all_finite(found.gradient.values())) return state;
  state.objective = objective;
  state.gradient = -1.0 * column_mean(found.gradient);
  state.moment = (-1 / count) * (found.gradient * transpose(normals));
  return state;
}

/// The mean and root after a step of length h. No variance changes by an unbounded factor in the
/// direction in which it would turn negative.
std::pair<Vector, Matrix> flow_step(const GaussianState& at, Metric metric, double h) {
  const auto guarded = [](double value) { return std::max(1 + value, 0.25); };
  if (metric == Metric::fisher_rao) {  // C'⁻¹ = (1 − h) C⁻¹ + h H and m' = m − h C' g
    const Matrix root = at.root * symmetric_spectrum(at.excess_curvature()).map([&](double value) {
      return 1 / std::sqrt(guarded(h * value));
    });
    return {at.mean - h * (root * (transpose(root) * at.gradient)), root};
  }
  const Vector mean = at.mean - h * at.gradient;
  const Matrix inverse_transposed = solve_cholesky(at.factor, at.root);
  if (metric == Metric::wasserstein) {  // A' = (I − h (H − C⁻¹)) A
    return {mean, at.root - h * (at.moment - inverse_transposed)};
  }
  // C' = C − ½ h (H − C⁻¹)
  const Matrix inverse_gram = transpose(inverse_transposed) * inverse_transposed;
  const Spectrum change = symmetric_spectrum(inverse_gram * at.excess_curvature() * inverse_gram);
  return {mean,
          at.root * change.map([&](double value) { return std::sqrt(guarded(-0.5 * h * value)); })};
}

/// A fifth of the prior's spread, since the gradients in its tails can throw the mean anywhere;
/// narrower still until the model works at every point.
GaussianState first_gaussian(const Target& target, const Matrix& normals, Random random) {
  constexpr size_t kAttempts = 40;
  constexpr size_t kNarrowings = 4;
  const TargetTraits& traits = target.traits();
  const Matrix spread = Matrix::diagonal(traits.scale);
  Vector mean = traits.start.value_or(traits.centre);
  for (size_t attempt = 0; attempt < kAttempts; ++attempt) {
    const double width = std::pow(0.2, 1 + attempt % kNarrowings);
    GaussianState state = measure_gaussian(target, mean, width * spread, normals);
    if (state.objective < kInfinity) return state;
    if ((attempt + 1) % kNarrowings == 0) {
      mean = target.from_normal(random.normals(mean.size(), 1)).values();
    }
  }
  throw NoFoothold();
}

/// The step from `from` to `to`, cut so that no coordinate moves by more than `reach` scales.
Vector within_reach(const Vector& from, Vector to, const Vector& scales, double reach) {
  double longest = reach;
  for (size_t i = 0; i < to.size(); ++i) {
    longest = std::max(longest, std::abs(to[i] - from[i]) / scales[i]);
  }
  return longest == reach ? to : from + (reach / longest) * (to - from);
}

/// The size of the natural gradient: the way still to go, in standard deviations.
double distance_to_optimum(const GaussianState& at) {
  return std::hypot(norm(transpose(at.root) * at.gradient), norm(at.excess_curvature().values()));
}

}  // namespace

Approximation fit_vi(const TargetPtr& target, const Context& context) {
  const ConfigNode& options = method_options(context, {"iterations", "metric", "points", "step"});
  const size_t d = target->dimension();
  const auto metric = static_cast<Metric>(
      options.choice_or_first("metric", {"fisher-rao", "wasserstein", "euclidean"}));
  const bool natural = metric == Metric::fisher_rao;
  const size_t iterations = options.count_or("iterations", natural ? 300 : 5000, 1, 10'000'000);
  const size_t count =
      options.count_or("points", context.thrifty ? 2 * d : std::max(64UL, 8 * d), 2 * d, 1'000'000);
  const double longest = options.number_or("step", natural ? 0.5 : 1e12, 1e-12, natural ? 1 : 1e12);
  const double settled_below = context.thrifty ? 1e-2 : 1e-5;

  Random random = context.random.child("points");
  const Matrix normals = matched_normals(d, count + count % 2, random);
  GaussianState state;
  double h = std::min(longest, 1.0);
  double reach = 0.5;
  Approximation answer{target};
  const auto step = [&](size_t iteration) {
    bool stalled = false;
    if (iteration == 0) {
      state = first_gaussian(*target, normals, context.random.child("start"));
    } else {
      auto [mean, root] = flow_step(state, metric, h);
      mean = within_reach(state.mean, std::move(mean), target->traits().scale, reach);
      GaussianState trial = measure_gaussian(*target, std::move(mean), std::move(root), normals);
      stalled = std::abs(trial.objective - state.objective) < 1e-14 * std::abs(state.objective);
      const bool better = trial.objective < state.objective;
      if (better) state = std::move(trial);
      reach *= better ? 1.5 : 1;
      h = better ? std::min(1.5 * h, longest) : 0.3 * h;
    }
    record(answer.notes, "objective", state.objective);
    return stalled || distance_to_optimum(state) < settled_below;
  };
  if (iterate(context, iterations, answer.notes, step)) {
    answer.set_mixture({{1, state.mean, Covariance::from_factor(state.factor)}}, context);
  }
  return answer;
}

}  // namespace retrodict::impl
