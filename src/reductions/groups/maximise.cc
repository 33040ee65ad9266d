#include "reductions/groups/maximise.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/optimize/optimisers.h"
#include "reductions/groups/reduced_problem.h"

namespace retrodict::impl {
namespace groups {
namespace {

/// With one random stream the rule's noise is a bias, which moves the optimum by about as many
/// standard errors. The first is aimed for, and over the second the result is flagged.
constexpr double kMaximumError = 0.02, kMostMaximumError = 0.2;
constexpr size_t kConditionalDraws = 1000;  // for each effect's sd, to 2%
constexpr size_t kDrawsAtOnce = 100;
constexpr size_t kMostInCovariance = 200;  // parameters; no result lists a larger one

Vector conditional_sds(const MarginalTarget& target, const Vector& shared, const Conditional& fits,
                       const Vector& centre) {
  const Marginal& marginal = *target.setup().marginal;
  RuleChoice rule = *target.setup().rule;
  // Draws that are dear come from the plain fit.
  if (marginal.most_draws() < kDrawsAtOnce) rule.level = 0;
  rule.draws = std::min(marginal.most_draws(), kDrawsAtOnce);
  Vector sums(centre.size()), squares(centre.size());
  size_t count = 0;
  for (; count < kConditionalDraws; count += rule.draws) {
    const Matrix gaps =
        shifted(marginal.integrate(shared, fits, rule, target.setup().random.child(count)).effects,
                -1.0 * centre);
    for (size_t i = 0; i < centre.size(); ++i) {
      sums[i] += sum(gaps.row(i));
      squares[i] += dot(gaps.row(i), gaps.row(i));
    }
  }
  for (size_t i = 0; i < centre.size(); ++i)
    squares[i] = std::sqrt(std::max(0.0, squares[i] / count - std::pow(sums[i] / count, 2)));
  return squares;
}

/// From the shared parameters to all of them. The effects have no covariances.
void add_effects(const ReducedProblem& problem, Optimum& optimum) {
  const auto target = problem.target();
  const Marginal& marginal = *target->setup().marginal;
  const Indices &shared = problem.hierarchy.shared_elements,
                &effects = problem.hierarchy.effect_elements;
  const ConditionalPtr fits =
      marginal.approximate(optimum.values, {}, target->nearest(optimum.values).get()).conditional;
  const Vector centre = marginal.centre(optimum.values, *fits);
  const Vector sds = conditional_sds(*target, optimum.values, *fits, centre);
  const size_t size = shared.size() + effects.size();
  Optimum whole{Vector(size), Vector(size), {}, optimum.log_likelihood, optimum.log_prior};
  if (size <= kMostInCovariance && !optimum.covariance.empty())
    whole.covariance = Matrix(size, size, kNaN);
  for (size_t i = 0; i < shared.size(); ++i) {
    whole.values[shared[i]] = optimum.values[i];
    whole.errors[shared[i]] = optimum.errors[i];
    for (size_t j = 0; j < shared.size() && !whole.covariance.empty(); ++j)
      whole.covariance(shared[i], shared[j]) = optimum.covariance(i, j);
  }
  for (size_t e = 0; e < effects.size(); ++e) {
    whole.values[effects[e]] = centre[e];
    whole.errors[effects[e]] = sds[e];
  }
  optimum = std::move(whole);
}

/// The optimum, and a standard error from it each way in each parameter, where that has a prior.
std::vector<Vector> points_about(const Optimum& optimum, const Target& prior) {
  std::vector<Vector> points{optimum.values};
  for (size_t i = 0; i < optimum.values.size(); ++i) {
    for (const double side : {-1.0, 1.0}) {
      Vector point = optimum.values;
      point[i] += side * optimum.errors[i];
      if (all_finite(prior.from_parameters(Matrix::repeat(point)).points.values()))
        points.push_back(std::move(point));
    }
  }
  return points;
}

/// The root mean square gap there to integrals with fresh fits and another random stream, over √2.
double error_about(const Optimum& optimum, MarginalTarget::Setup setup,
                   const ReducedProblem& problem) {
  const MarginalTarget used(setup);
  setup.rule->refits = true;
  setup.one_stream = false;
  setup.anchors = {{{},
                    setup.marginal
                        ->survey(optimum.values, *used.nearest(optimum.values),
                                 problem.context.random.child("optimum"))
                        .conditional}};
  const MarginalTarget fresh(std::move(setup));
  Vector gaps;
  for (const Vector& point : points_about(optimum, *used.setup().prior)) {
    const double gap =
        used.integrate(point, 0).log_likelihood - fresh.integrate(point, 0).log_likelihood;
    if (std::isfinite(gap) || gaps.empty()) gaps.push_back(std::isfinite(gap) ? gap : kInfinity);
  }
  return norm(gaps) / std::sqrt(2.0 * gaps.size());
}

/// A ripple in the integral has a far smaller standard error than the hill that it lies on.
bool is_ripple(const Optimum& optimum, const MarginalTarget::Setup& setup) {
  constexpr double kFar = 6, kLeastFall = 2;  // in standard errors; where a parabola falls by 18
  const MarginalTarget used(setup);
  const TargetPtr prior =
      setup.prior->variant({.own_parameters = true, .with_prior = !std::isnan(optimum.log_prior)});
  const auto height_at = [&](const Vector& point) {
    const double log_prior =
        all_finite(point) ? prior->log_prior(Matrix::repeat(point))[0] : -kInfinity;
    return log_prior > -kInfinity ? log_prior + used.integrate(point, 0).log_likelihood : log_prior;
  };
  const double least = height_at(optimum.values) - kLeastFall;
  for (size_t i = 0; i < optimum.values.size(); ++i) {
    Vector step(optimum.values.size());
    step[i] = kFar * optimum.errors[i];
    if (height_at(optimum.values + step) > least && height_at(optimum.values - step) > least)
      return true;
  }
  return false;
}

/// The search for the posterior's mode has looked around already, so one local run will do.
Inference climb(MarginalTarget::Setup setup, bool with_prior, Context context) {
  const auto target = std::make_shared<MarginalTarget>(std::move(setup));
  if (target->dimension() == 0)
    return {.optima = {{.log_likelihood = target->integrate({}, 0).log_likelihood,
                        .log_prior = with_prior ? 0 : kNaN}}};
  if (context.options.find("starts") == nullptr) context.options.set("starts", ConfigNode::of(1));
  return with_prior ? run_map(target, context) : run_mle(target, context);
}

/// Fits that follow the shared parameters may jump, where a group is far from Gaussian. So while
/// the optimum is rough, the nodes are frozen there, which is smooth, and it climbs again. Gives
/// the error of the log-likelihood about the optimum.
double maximise(const ReducedProblem& problem, bool with_prior, Inference& inference) {
  constexpr size_t kMostFrozenClimbs = 4;
  MarginalTarget::Setup setup = problem.target(ReducedProblem::Use::smooth)->setup();
  setup.start = problem.mode(0);
  for (size_t climbs = 0;; ++climbs) {
    inference = climb(setup, with_prior, problem.context);
    if (inference.optima.empty() || problem.hierarchy.gaussian || setup.start.empty())
      return problem.noise;
    const double error = std::max(problem.noise, error_about(inference.optima[0], setup, problem));
    const bool is_smooth = !inference.flagged() && error < kMostMaximumError / 2 &&
                           !is_ripple(inference.optima[0], setup);
    if (is_smooth) return error;
    const bool is_last = climbs == kMostFrozenClimbs || problem.hierarchy.groups == 0 ||
                         problem.context.budget.remaining() == 0;
    if (is_last) return is_ripple(inference.optima[0], setup) ? kInfinity : error;
    setup.start = inference.optima[0].values;
    setup.anchors.resize(1);
    ConditionalPtr& fits = setup.anchors[0].conditional;
    fits = setup.marginal->survey(setup.start, *fits, problem.context.random.child(climbs))
               .conditional;
    setup.rule->refits = false;
    setup.rule->level = std::min(setup.rule->level + 1, kMostLevel);
  }
}

}  // namespace
}  // namespace groups

Inference maximise_marginal(const Candidate& candidate, bool with_prior, const Context& context) {
  const auto refuse = [&](std::string_view why) {
    context.options.at("marginal")
        .key_place.fail(fmt::format("candidate '{}' has no effects that can be integrated out: {}",
                                    candidate.name, why));
  };
  const groups::Hierarchy hierarchy = groups::find_hierarchy(candidate);
  if (hierarchy.kind == groups::Hierarchy::Kind::none && !hierarchy.reason.empty())
    refuse(hierarchy.reason);
  if (hierarchy.kind == groups::Hierarchy::Kind::none) {
    refuse_unreduced(candidate);
    Inference plain = (with_prior ? run_map : run_mle)(candidate.target(), context);
    plain.warnings.push_back(note("not-marginal"));
    return plain;
  }
  Context own = context;
  own.tolerance = context.tolerance.value_or(groups::kMaximumError) / groups::kNoisePerTolerance;
  groups::ReducedProblem problem(candidate, hierarchy, own);
  groups::Precedent precedent;
  if (const std::optional<std::string> obstacle = problem.prepare(precedent)) refuse(*obstacle);
  Inference inference;
  const double error = groups::maximise(problem, with_prior, inference);
  inference.unsearched = problem.search->unsearched;
  problem.wind_up();
  for (Optimum& optimum : inference.optima) groups::add_effects(problem, optimum);
  inference.route = with_prior ? "groups + map" : "groups + mle";
  inference.decisions = std::move(problem.decisions);
  inference.diagnostics.emplace_back("integration_error", error);
  if (!problem.has_every_mode)
    inference.warnings.push_back(
        flag("group-modes", {{"most", 1.0 * groups::kMostGroupModes}}, "many"));
  if (error > groups::kMostMaximumError && !inference.flagged())
    inference.warnings.push_back(flag("not-converged", {}, "marginal"));
  return inference;
}

}  // namespace retrodict::impl
