#include "reductions/field/laplace.h"

#include <algorithm>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "modes/heavy_modes.h"
#include "reductions/field/gaussian_lift.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {

using namespace field_policy;

namespace {

FitOptions options_within(const FieldModel& model, size_t most_runs) {
  FitOptions options{.directions = kMostDirections};
  size_t each = model.likelihood.linearisation_runs();
  if (!model.likelihood.has_gradient()) {
    const size_t planned = most_runs / kPlannedLinearisations;
    each = options.directions = std::clamp<size_t>(
        planned - std::min(planned / 2, kRunsBetweenLinearisations), 1, kMostDirections);
  }
  options.most_linearisations = std::clamp<size_t>(most_runs / (each + kRunsBetweenLinearisations),
                                                   1, options.most_linearisations);
  return options;
}

/// Gives the best θ.
Vector search_theta(const TargetPtr& target, const Context& context, FieldLaplace& laplace) {
  constexpr size_t kStarts = 3, kMostModes = 4;
  const Search search = find_modes(target, {.policy = search_policy(true), .starts = kStarts},
                                   context.budget, context.random.child("search"));
  laplace.target = search.target;
  HeavyModes heavy = heavy_modes(search, kMostModes);
  laplace.modes = std::move(heavy.components);
  laplace.warnings = std::move(heavy.warnings);
  if (laplace.modes.empty()) return {};
  Vector masses;
  for (const Mode& mode : search.modes) masses.push_back(mode.log_mass);
  if (target->traits().proper) laplace.log_evidence = log_sum_exp(masses);
  return search.target->to_parameters(Matrix::repeat(laplace.modes[0].mean)).points.values();
}

}  // namespace

FieldLaplace fit_laplace_field(const Candidate& candidate, const FieldFit* guide, size_t most_runs,
                               const Context& context) {
  const FieldModel& model = *candidate.model()->field;
  FieldLaplace laplace;
  FitOptions options = options_within(model, most_runs);
  options.guide = guide;
  if (candidate.target()->dimension() == 0) {
    laplace.fit = fit_field(model, {}, options);
    laplace.log_evidence = laplace.fit.conditional ? laplace.fit.log_evidence : kNaN;
  } else {
    const Vector best = search_theta(candidate.target(), context, laplace);
    if (!best.empty()) laplace.fit = fit_field(model, best, options);
  }
  return laplace;
}

std::optional<Diagnostic> look_for_rival_mode(const FieldModel& model, const FieldFit& fit,
                                              const Random& random) {
  constexpr double kRoughTolerance = 0.1;
  const Vector draw = fit.prior.covariance->draw(1, random).values();
  for (const double sign : {1.0, -1.0}) {
    const FieldFit other =
        fit_field(model, fit.theta, {.tolerance = kRoughTolerance, .start = sign * draw});
    if (other.stopped) throw *other.stopped;
    if (!other.converged || other.log_evidence < fit.log_evidence - kWeightyMode) continue;
    const Vector gap = other.offset - fit.offset, seen = fit.conditional->root.apply(gap);
    if (dot(gap, other.pull - fit.pull) + dot(seen, seen) > kSameMode * kSameMode)
      return flag("field-modes", {{"name", model.parameter.name}});
  }
  return std::nullopt;
}

void report_laplace(const FieldModel& model, const FieldLaplace& laplace, const Context& context,
                    Inference& inference) {
  constexpr size_t kDraws = 1000;
  inference.route = "field laplace";
  inference.approximate_log_evidence = laplace.log_evidence;
  inference.approximate_sample = true;
  inference.sample = {Matrix(0, 1)};
  if (!laplace.modes.empty()) {
    Random random = context.random.child("theta");
    inference.sample = {
        laplace.target->to_parameters(Mixture(laplace.modes).draw(kDraws, random)).points};
  }
  lift_gaussian(model, &laplace.fit, context, inference);
}

}  // namespace retrodict::impl
