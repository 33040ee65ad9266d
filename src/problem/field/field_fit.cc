#include "problem/field/field_fit.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

constexpr const char* kIndefinite = "a covariance that is not positive definite";
constexpr int kMostHalvings = 12;
/// Between linearisations, steps go on with the old one for as long as they shrink this fast.
constexpr double kLeastContraction = 0.6;
constexpr size_t kMostCheapSteps = 12;

void fit_linear(const FieldModel& model, FieldFit& fit) {
  const FieldLikelihood::Local local =
      model.likelihood.linearise(fit.theta, fit.prior.mean, nullptr);
  fit.failure = local.values.cause;
  const double at_mean = local.values.log_likelihood[0];
  if (!std::isfinite(at_mean)) return;
  fit.conditional = model.given(fit.prior, local.root);
  if (!fit.conditional) {
    fit.failure = kIndefinite;
    return;
  }
  fit.data = -1.0 * local.residuals;
  const double squares = dot(fit.data, fit.data);
  fit.log_evidence = at_mean + 0.5 * (squares - fit.conditional->misfit(fit.data) -
                                      fit.conditional->log_determinant());
  fit.converged = true;
  if (!std::isnan(fit.log_evidence)) return;
  fit.conditional = nullptr;
  fit.failure = "iterations that did not converge";
}

class GaussNewton {
 public:
  GaussNewton(const FieldModel& model, const FitOptions& options, FieldFit& fit)
      : likelihood_(model.likelihood), prior_(*fit.prior.covariance), options_(options), fit_(fit) {
    here_.offset = here_.pull = Vector(model.size());
    if (likelihood_.has_gradient()) return;
    // A step moves each element by about this share of the prior's sd.
    constexpr double kLeastStep = 1e-5;
    const double share = std::max(std::sqrt(likelihood_.precision()), kLeastStep);
    const Matrix& basis = fit.directions = leading_directions(prior_, options.directions);
    differences_ = {basis, Vector(basis.rows(), share * std::sqrt(sum(prior_.variances())))};
  }

  void run() {
    begin();
    while (linearise()) {
      Step step = step_from(here_, *fit_.conditional);
      fit_.converged = step.length < options_.tolerance;
      if (fit_.converged || fit_.linearisations >= options_.most_linearisations) return;
      if (!search_along(step)) {
        // No gain is left that rounding, or the differences' error, would not hide.
        fit_.converged = step.length < (differences_ ? 1 : kLeastContraction / 10);
        return;
      }
      for (size_t k = 0; k < kMostCheapSteps; ++k) {
        const double before = step.length;
        step = step_from(here_, *fit_.conditional);
        if (step.length < 0.1 * options_.tolerance || step.length > kLeastContraction * before ||
            !search_along(step))
          break;
      }
    }
  }

 private:
  struct Point {
    Vector offset, pull, gradient;
    double log_likelihood = -kInfinity;
    double height() const { return log_likelihood - 0.5 * dot(offset, pull); }
  };
  struct Step {
    Vector offset, pull;
    double length;  ///< squared, in the posterior's sds: twice the gain that it foresees
  };

  Differences* differences() { return differences_ ? &*differences_ : nullptr; }

  Step step_from(const Point& point, const Conditional& local) const {
    const Vector gap = local.root.apply(point.offset - prior_.multiply(point.gradient));
    const Vector pull = point.gradient + local.root.apply_transposed(local.weights(gap));
    Step step{prior_.multiply(pull) - point.offset, pull - point.pull, 0};
    step.length = dot(point.gradient - point.pull, step.offset);
    return step;
  }

  Point point_at(Vector offset, Vector pull, bool gradient) {
    FieldLikelihood::Values values =
        likelihood_.evaluate(fit_.theta, as_row(fit_.prior.mean + offset), gradient, differences());
    return {std::move(offset), std::move(pull), std::move(values.gradient.values()),
            values.log_likelihood[0]};
  }

  /// Moves to where a step from another point leads, if there is one and that is of any use.
  void begin() {
    Point from{options_.start, here_.pull};
    LinearMap root;
    if (const FieldFit* guide = options_.guide) {
      from.offset = guide->mean() - fit_.prior.mean;
      from.gradient = guide->gradient;
      root = guide->conditional->root;
    } else if (!from.offset.empty()) {
      FieldLikelihood::Local local =
          likelihood_.linearise(fit_.theta, fit_.prior.mean + from.offset, differences());
      if (!std::isfinite(local.values.log_likelihood[0])) return;
      from.gradient = std::move(local.values.gradient.values());
      root = local.root;
    } else {
      return;
    }
    const ConditionalPtr local = prior_.given(root);
    if (!local) return;
    const Step step = step_from(from, *local);
    Point there = point_at(from.offset + step.offset, step.pull, false);
    const double least =
        options_.guide ? point_at(here_.offset, here_.pull, false).height() : -kInfinity;
    if (there.height() > least) here_ = std::move(there);
  }

  /// Makes the fit that of the present point. False if there is none.
  bool linearise() {
    FieldLikelihood::Local local =
        likelihood_.linearise(fit_.theta, fit_.prior.mean + here_.offset, differences());
    fit_.failure = local.values.cause;
    if (!std::isfinite(local.values.log_likelihood[0])) return false;
    ConditionalPtr conditional = prior_.given(local.root);
    if (!conditional) {
      fit_.failure = kIndefinite;
      return false;
    }
    fit_.conditional = std::move(conditional);
    fit_.gradient = here_.gradient = std::move(local.values.gradient.values());
    here_.log_likelihood = local.values.log_likelihood[0];
    ++fit_.linearisations;
    record();
    return true;
  }

  void record() {
    fit_.offset = here_.offset;
    fit_.pull = here_.pull;
    fit_.gradient = here_.gradient;
    fit_.log_likelihood = here_.log_likelihood;
    fit_.log_evidence = here_.height() - 0.5 * fit_.conditional->log_determinant();
  }

  /// Backtracks until the step gains a share of what it foresees (Armijo).
  bool search_along(const Step& step) {
    constexpr double kLeastGain = 0.1, kRounding = 1e-13;
    const double least = here_.height() - kRounding * std::abs(here_.log_likelihood);
    for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
      const double share = std::ldexp(1.0, -halvings);
      Point there =
          point_at(here_.offset + share * step.offset, here_.pull + share * step.pull, true);
      if (!(there.height() >= least + kLeastGain * share * step.length)) continue;
      here_ = std::move(there);
      record();
      return true;
    }
    return false;
  }

  const FieldLikelihood& likelihood_;
  const FieldPrior& prior_;
  const FitOptions& options_;
  FieldFit& fit_;
  std::optional<Differences> differences_;
  Point here_;
};

}  // namespace

Vector FieldFit::mean() const {
  return prior.mean + (data.empty() ? offset : conditional->mean(data));
}

Matrix leading_directions(const FieldPrior& prior, size_t count) {
  constexpr int kIterations = 3;
  if (count >= prior.size()) return Matrix::identity(prior.size());
  Matrix rows = Random(0).normals(count, prior.size());
  for (int k = 0; k < kIterations; ++k) rows = orthonormal_rows(prior.multiply(rows));
  return orthonormal_rows(rows);
}

FieldFit fit_field(const FieldModel& model, const Vector& theta, const FitOptions& options) {
  FieldFit fit{theta, model.prior(theta)};
  if (!fit.prior.covariance) {
    fit.failure = kIndefinite;
  } else if (model.likelihood.is_linear()) {
    fit_linear(model, fit);
  } else {
    try {
      GaussNewton(model, options, fit).run();
    } catch (const Stopped& stop) {
      if (!fit.conditional) throw;
      fit.stopped = stop;
    }
  }
  return fit;
}

}  // namespace retrodict::impl
