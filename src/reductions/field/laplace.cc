#include "reductions/field/laplace.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "linalg/blocked.h"
#include "modes/heavy_modes.h"
#include "reductions/field/gaussian_lift.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {

using namespace field_policy;

namespace {

FitOptions options_within(const FieldModel& model, size_t most_runs,
                          size_t most_directions = kMostDirections) {
  FitOptions options{.directions = most_directions};
  size_t each = model.likelihood.linearisation_runs();
  if (!model.likelihood.has_gradient()) {
    const size_t planned = most_runs / kPlannedLinearisations;
    each = options.directions = std::clamp<size_t>(
        planned - std::min(planned / 2, kRunsBetweenLinearisations), 1, most_directions);
  }
  options.most_linearisations = std::clamp<size_t>(most_runs / (each + kRunsBetweenLinearisations),
                                                   1, options.most_linearisations);
  return options;
}

/// About tr R C Rᵀ over the directions that the fit left out: the fall in log-likelihood at
/// mirrored draws of those. Throws Stopped.
double neglected_information(const FieldModel& model, const FieldFit& fit, const Random& random) {
  constexpr size_t kPairs = 6;
  if (fit.directions.empty() || fit.directions.rows() == model.size()) return 0;
  Matrix rest = fit.prior.covariance->draw(kPairs, random);
  const Matrix along = blocked_product(rest, MatrixView(fit.directions).transposed());
  rest = std::move(rest) - blocked_product(along, fit.directions);
  rest.append_rows(-1.0 * rest);
  const Matrix fields = std::move(rest) + transpose(Matrix::repeat(fit.mean(), 2 * kPairs));
  return 2 * fit.log_likelihood -
         sum(model.likelihood.evaluate(fit.theta, fields, false).log_likelihood) / kPairs;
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

FieldFit find_field_mode(const FieldModel& model, const Vector& theta, const Context& context,
                         Inference& inference) {
  constexpr double kTolerance = 1e-6;
  constexpr size_t kMostBasisValues = 20'000'000;
  FieldFit fit;
  try {
    for (const size_t most :
         {kMostDirections, std::min(kMostUncheckedDirections, kMostBasisValues / model.size())}) {
      FitOptions options = options_within(model, context.budget.remaining(), most);
      if (options.directions <= fit.directions.rows()) break;
      options.tolerance = kTolerance;
      fit = fit_field(model, theta, options);
      if (!fit.conditional || fit.stopped ||
          std::abs(neglected_information(model, fit, context.random)) < kMostNeglected)
        return fit;
    }
  } catch (const Stopped&) {
    if (!fit.conditional) throw;
  }
  inference.warnings.push_back(
      flag("field-unverified", {{"directions", 1.0 * fit.directions.rows()}}, "directions"));
  return fit;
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
