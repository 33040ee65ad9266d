#include "reductions/groups/lift.h"

#include <algorithm>
#include <cmath>

#include "core/grace.h"
#include "core/linalg.h"
#include "core/parallel.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/stopping_rule.h"

namespace retrodict::impl::groups {
namespace {

constexpr size_t kLeastKeptPoints = 8;
/// A sample that is worth this many times the target is thinned first, and so is one whose effects
/// would fill more than 400 MB.
constexpr double kAmpleSample = 4, kMostLiftedValues = 5e7;

void thin(Inference& inference, size_t count, Random random) {
  if (inference.sample.parameters.cols() <= count) return;
  const Indices kept = resample(weights_of(inference.sample), count, random);
  inference.ess = 1 / (1.0 / count + 1 / worth_of(inference));
  inference.sample = {inference.sample.parameters.columns(kept)};
}

size_t points_after_stop(const ReducedProblem& problem) {
  const double affordable = 1e9 * kReductionGraceSeconds / problem.target()->traits().nanoseconds;
  return std::max(kLeastKeptPoints, static_cast<size_t>(affordable));
}

/// The weights and the evidence take the ratios of the true integrals to the emulated ones.
void apply_corrections(const Vector& corrections, Inference& inference) {
  if (norm(corrections) == 0) return;
  const Vector weights = weights_of(inference.sample), terms = log_each(weights) + corrections;
  Vector corrected = normalised_weights(terms);
  if (inference.log_evidence) {
    inference.log_evidence->value += log_sum_exp(terms);
    inference.log_evidence->error =
        std::hypot(inference.log_evidence->error, norm(corrected - weights));
  }
  if (inference.ess) *inference.ess *= effective_size(corrected) / effective_size(weights);
  if (inference.sample.kind == Sample::Kind::chains) {
    inference.ess = worth_of(inference) * effective_size(corrected) / corrected.size();
    inference.sample.kind = Sample::Kind::replicates;
  }
  inference.sample.weights = std::move(corrected);
}

JointAnswer draw_effects(const ReducedProblem& problem, Inference inference) {
  const std::shared_ptr<const MarginalTarget> target = problem.target();
  Sample& sample = inference.sample;
  const Matrix& shared = sample.parameters;
  const Vector weights = weights_of(sample);
  Matrix joint = shared.rows() > 0 ? shared : Matrix();
  joint.append_rows(Matrix(problem.hierarchy.effect_elements.size(), shared.cols()));
  Vector corrections(shared.cols()), failed(shared.cols());
  sample.log_likelihood.resize(shared.cols());
  parallel_for(shared.cols(), target->traits().nanoseconds, [&](size_t c) {
    const Integral found = target->integrate(shared.column(c), 1);
    for (size_t i = 0; i < found.effects.rows(); ++i)
      joint(shared.rows() + i, c) = found.effects(i, 0);
    sample.log_likelihood[c] = found.draw_log_likelihoods[0];
    corrections[c] = found.log_likelihood > -kInfinity ? found.correction : -kInfinity;
    failed[c] = found.failed_share;
  });
  sample.parameters = std::move(joint);
  apply_corrections(corrections, inference);
  return {std::move(inference), dot(failed, weights)};
}

}  // namespace

JointAnswer lift(ReducedProblem& problem, Inference inference) {
  const Context& context = problem.context;
  const double most = std::min(kAmpleSample * std::max(context.ess, StoppingRule::kLeastEss),
                               kMostLiftedValues / problem.hierarchy.effect_elements.size());
  if (worth_of(inference) > most || inference.sample.parameters.cols() > 4 * most)
    thin(inference, static_cast<size_t>(most), context.random.child("thin"));
  try {
    return draw_effects(problem, inference);
  } catch (const Stopped& stop) {
    problem.wind_up();
    thin(inference, points_after_stop(problem), context.random.child("thin"));
    if (!inference.flagged()) inference.warnings.push_back(stopped_flag(stop));
    return draw_effects(problem, std::move(inference));
  }
}

JointAnswer lift_laplace_fit(ReducedProblem& problem, const Stopped& stop) {
  constexpr size_t kMostPoints = 1000;
  problem.wind_up();
  const Mode& mode = problem.search->modes[0];
  const std::shared_ptr<const MarginalTarget> target = problem.target();
  Matrix points = problem.context.random.child("laplace").normals(
      mode.point.size(), std::min(points_after_stop(problem), kMostPoints));
  if (points.rows() > 0) points = shifted(mode.covariance.colour(std::move(points)), mode.point);
  Inference inference{.route = "importance",
                      .approximate_log_evidence = target->traits().proper ? mode.log_mass : kNaN,
                      .sample = {target->to_parameters(points).points},
                      .approximate_sample = true,
                      .warnings = {stopped_flag(stop)}};
  return draw_effects(problem, std::move(inference));
}

// In place, since the sample may be most of the memory in use.
void restore_order(const Hierarchy& hierarchy, Matrix& joint) {
  Indices places = hierarchy.shared_elements;
  append(places, hierarchy.effect_elements);
  for (size_t row = 0; row < places.size(); ++row) {
    while (places[row] != row) {
      std::ranges::swap_ranges(joint.row(row), joint.row(places[row]));
      std::swap(places[row], places[places[row]]);
    }
  }
}

}  // namespace retrodict::impl::groups
