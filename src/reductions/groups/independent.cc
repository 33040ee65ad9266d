#include "reductions/groups/independent.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "reductions/groups/policy.h"

namespace retrodict::impl::groups {
namespace {

// The step, in sds, after which a fit will do: for a rule, the search, and a smooth function.
constexpr double kRuleMove = 1, kSearchMove = 0.02, kSmoothMove = 1e-4;
constexpr double kTypicalSteps = 2;
/// Of a group's mass. The lighter modes of all the groups together come to a thousandth.
constexpr double kNegligibleMass = 1e-3;
constexpr double kBulkSquares = 4;      // a node within 2 sds of the mean is a likely value
constexpr double kNodeNanoseconds = 4;  // for each coordinate of a node, to place and to weigh it

double finite_or_none(double log_density) {
  return log_density < kInfinity ? log_density : -kInfinity;
}

/// A Latin hypercube of normal scores along each row.
Matrix stratified_scores(size_t rows, size_t count, Random& random) {
  constexpr size_t kShifts = 16;  // of the levels, so that the groups together try every quantile
  std::vector<Vector> levels(kShifts);
  for (size_t k = 0; k < count * kShifts; ++k)
    levels[k % kShifts].push_back(std::numbers::sqrt2 *
                                  boost::math::erf_inv((2 * k + 1.0) / (count * kShifts) - 1));
  Matrix scores(rows, count);
  for (size_t row = 0; row < rows; ++row) {
    const Vector& own = levels[static_cast<size_t>(kShifts * random.uniform()) % kShifts];
    std::ranges::copy(pick(own, random.permutation(count)), scores.row(row).data());
  }
  return scores;
}

/// The distinct modes of one group among `found`, which begins with those `known`.
struct GroupModes {
  GroupModes(const std::vector<GroupFits>& found, size_t known, size_t g) {
    double top = -kInfinity;
    for (const GroupFits& fits : found) top = std::max(top, fits.log_masses[g]);
    for (size_t k = 0; k < found.size(); ++k) {
      const double mass = std::exp(found[k].log_masses[g] - top);
      if (!(mass > kNegligibleMass / found[k].count()) ||
          std::ranges::any_of(modes, [&](size_t mode) { return found[mode].covers(g, found[k]); }))
        continue;
      modes.push_back(k);
      (k < known ? old_mass : new_mass) += mass;
    }
    std::ranges::stable_sort(modes, std::greater(),
                             [&](size_t k) { return found[k].log_masses[g]; });
    if (modes.empty()) modes = {0};
  }
  Indices modes;
  double old_mass = 0, new_mass = 0;
};

}  // namespace

IndependentMarginal::IndependentMarginal(std::shared_ptr<const GroupModel> model, bool gaussian,
                                         std::optional<StandIn> stand_in)
    : model_(std::move(model)),
      gaussian_(gaussian),
      stand_in_(std::move(stand_in)),
      true_solver_(model_->solver()),
      rough_solver_(model_->rough_solver()),
      solver_(stand_in_ ? stand_in_->solver : true_solver_) {}

GroupDensity IndependentMarginal::density_at(const Vector& shared, const Solver& solver) const {
  return [this, &shared, &solver](const Matrix& points) {
    return model_->log_densities(shared_columns(shared, points.cols()), points, solver);
  };
}

GroupFits IndependentMarginal::prior_fits(const Vector& shared, const Vector& scores,
                                          double reach) const {
  const size_t width = model_->width();
  const Vector steps(scores.size(), reach);
  const Matrix probes = model_->from_normal(
      shared_columns(shared, 3), Matrix::from_columns({scores, scores - steps, scores + steps}));
  GroupFits fits(model_->count(), width);
  for (size_t row = 0; row < scores.size(); ++row) {
    const double spread = (probes(row, 2) - probes(row, 1)) / (2 * reach);
    fits.means[row] = std::isfinite(probes(row, 0)) ? probes(row, 0) : 0;
    fits.roots[row * width + row % width] = std::isnormal(spread) ? spread : 1;
  }
  return fits;
}

GroupFits IndependentMarginal::refitted(const Vector& shared, GroupFits fits, double move,
                                        const Solver& solver) const {
  const FitGoal goal{.move = move, .gaussian = gaussian_};
  fit_groups(density_at(shared, solver), goal, fits);
  if (std::ranges::count(fits.log_masses, -kInfinity) == 0) return fits;
  const GroupFits prior = prior_fits(shared, Vector(fits.means.size()));
  for (size_t g = 0; g < fits.count(); ++g) {
    if (fits.log_masses[g] == -kInfinity) fits.copy_group(g, prior);
  }
  fit_groups(density_at(shared, solver), goal, fits);
  return fits;
}

GroupFits IndependentMarginal::start_for(const Vector& shared, const Conditional* near) const {
  GroupFits fits = prior_fits(shared, Vector(model_->count() * model_->width()));
  if (near == nullptr || gaussian_) return fits;
  const GroupFits& warm = static_cast<const GroupLayers*>(near)->layers[0];
  const Matrix heights =
      density_at(shared, solver_)(Matrix::from_columns({fits.means, warm.means}));
  for (size_t g = 0; g < fits.count(); ++g) {
    if (heights(g, 1) > finite_or_none(heights(g, 0)) - 1) fits.copy_group(g, warm);
  }
  return fits;
}

// At its optimum the bound's slope is the mean of the log density's own, over the fit.
Vector IndependentMarginal::changes(const Vector& shared, const Matrix& nudged,
                                    const GroupFits& fits) const {
  const AxisRule rule(fits.width);
  const Matrix points = fits.points_at(rule.offsets);
  const Matrix base = density_at(shared, solver_)(points);
  Vector found(nudged.cols());
  for (size_t j = 0; j < nudged.cols(); ++j) {
    const Vector there = nudged.column(j);
    const Matrix change = density_at(there, solver_)(points) - base;
    for (size_t g = 0; g < change.rows(); ++g) {
      double mean = dot(change.row(g), rule.weights);
      if (!std::isfinite(mean)) mean = std::isfinite(change(g, 0)) ? change(g, 0) : 0;
      found[j] += g == fits.count() ? mean : model_->weight() * mean;
    }
  }
  return found;
}

Approximation IndependentMarginal::approximate(const Vector& shared, const Matrix& nudged,
                                               const Conditional* near) const {
  GroupFits fits = refitted(shared, start_for(shared, near), kSearchMove, solver_);
  Approximation result{finite_or_none(model_->weight() * sum(fits.log_masses) + fits.common)};
  if (result.log_likelihood > -kInfinity && nudged.cols() > 0)
    result.changes = changes(shared, nudged, fits);
  result.conditional = std::make_shared<GroupLayers>(std::vector{std::move(fits)});
  return result;
}

ModeSurvey IndependentMarginal::survey(const Vector& shared, const Conditional& near,
                                       Random random) const {
  constexpr double kSurveyMove = 0.3, kLocalReach = 0.01;  // which finds a narrow component's width
  std::vector<GroupFits> found;
  for (const GroupFits& fits : static_cast<const GroupLayers&>(near).layers)
    found.push_back(refitted(shared, fits, kSurveyMove, rough_solver_));
  const size_t known = found.size();
  const size_t starts =
      survey_nanoseconds() > kDearSurveyNanoseconds ? kFewGroupStarts : kGroupStarts;
  const Matrix scores = kStartInflation * stratified_scores(found[0].means.size(), starts, random);
  for (size_t c = 0; c < starts && !gaussian_; ++c) {
    GroupFits& fits = found.emplace_back(prior_fits(shared, scores.column(c), kLocalReach));
    // A wide start would smooth its way over a shallow valley.
    for (double& entry : fits.roots) entry /= 4;
    fit_groups(density_at(shared, rough_solver_), {.move = kSurveyMove, .known = found.data()},
               fits);
  }
  ModeSurvey survey;
  std::vector<GroupModes> all;
  size_t most = 1;
  for (size_t g = 0; g < model_->count(); ++g) {
    const GroupModes& own = all.emplace_back(found, known, g);
    if (own.new_mass > 0) survey.missed += std::log1p(own.new_mass / own.old_mass);
    most = std::max(most, own.modes.size());
  }
  survey.complete = most <= kMostGroupModes;
  std::vector<GroupFits> layers(std::min(most, kMostGroupModes), found[0]);
  for (size_t g = 0; g < all.size(); ++g) {
    for (size_t l = 0; l < layers.size(); ++l)
      layers[l].copy_group(g, found[all[g].modes[l < all[g].modes.size() ? l : 0]]);
  }
  survey.conditional = std::make_shared<GroupLayers>(std::move(layers));
  return survey;
}

ConditionalPtr IndependentMarginal::with_responses(const Matrix& shared,
                                                   const Conditional& near) const {
  constexpr double kResponseMove = 0.2;
  const size_t size = shared.rows();
  if (gaussian_ || size == 0) return nullptr;
  auto result = std::make_shared<GroupLayers>(static_cast<const GroupLayers&>(near).layers);
  result->shared = shared.column(0);
  const Matrix steps = shifted(shared.columns(1, size), -1.0 * result->shared);
  const std::optional<Matrix> lower = cholesky(steps * transpose(steps));
  if (!lower) return nullptr;
  for (GroupFits& fits : result->layers) {
    fits = refitted(result->shared, fits, kSearchMove, solver_);
    Matrix moves(fits.means.size(), size);
    for (size_t j = 0; j < size; ++j)
      moves.set_column(
          j, refitted(shared.column(j + 1), fits, kResponseMove, solver_).means - fits.means);
    result->responses.push_back(moves * transpose(solve_cholesky(*lower, steps)));
  }
  return result;
}

Matrix IndependentMarginal::by_closed_form(const GroupFits& fits, size_t draws, Random& random,
                                           Integral& result) const {
  result.parts = fits.log_masses;
  result.log_likelihood = fits.common;
  const size_t width = fits.width;
  Matrix points = random.normals(fits.means.size(), draws);
  for (size_t row = 0; row < points.rows(); ++row) {
    const size_t first = row - row % width;
    for (size_t c = 0; c < draws; ++c) {
      double value = fits.means[row];
      for (size_t j = row % width; j < width; ++j)
        value += fits.roots[row * width + j] * points(first + j, c);
      points(row, c) = value;
    }
  }
  return points;
}

Matrix IndependentMarginal::by_rule(const Vector& shared, const std::vector<GroupFits>& layers,
                                    const RuleChoice& rule, Random& random,
                                    Integral& result) const {
  const size_t count = model_->count(), width = model_->width();
  const RandomRule::Nodes nodes = RandomRule(width, rule.level).draw(layers, random);
  const size_t size = nodes.points.cols();
  Matrix masses = density_at(shared, solver_)(nodes.points);
  result.log_likelihood = masses(count, 0);
  Vector tops(count, -kInfinity), totals(count);
  for (size_t g = 0; g < count; ++g) {
    const std::span<double> row = masses.row(g);
    for (size_t c = 0; c < size; ++c) {
      if (row[c] < kInfinity) {
        tops[g] = std::max(tops[g], row[c]);
        continue;
      }
      row[c] = -kInfinity;
      if (layers[0].squared_distance(g, nodes.points.row(g * width).data() + c, size) <
          kBulkSquares)
        result.failed_share += 1.0 / (count * size);
    }
    // Denormal numbers are slow.
    for (double& value : row) value = value - tops[g] > -600 ? value - tops[g] : -600;
  }
  masses.values() = exp_each(std::move(masses.values()));
  Matrix draws(count * width, rule.draws);
  const Vector uniforms = random.uniforms(count * rule.draws);
  for (size_t g = 0; g < count; ++g) {
    const std::span<double> row = masses.row(g);
    for (size_t c = 0; c < size; ++c) row[c] = totals[g] += row[c] * nodes.volumes(g, c);
    for (size_t d = 0; d < rule.draws; ++d) {
      const double level = uniforms[g * rule.draws + d] * totals[g];
      const size_t c = std::ranges::count_if(row, [&](double below) { return below < level; });
      for (size_t i = g * width; i < (g + 1) * width; ++i) draws(i, d) = nodes.points(i, c);
    }
  }
  result.parts = tops + log_each(std::move(totals));
  return draws;
}

// The ratio at a draw from the emulated posterior has the ratio of the integrals for its mean. So
// has 1 + (ratio − 1) / share, if it is taken with that probability and is otherwise 1.
void IndependentMarginal::correct(const Vector& shared, const Matrix& draw, double share,
                                  Integral& result) const {
  const Matrix ratios = density_at(shared, true_solver_)(draw) - density_at(shared, solver_)(draw);
  for (size_t g = 0; g <= model_->count(); ++g) {
    // Where the true model fails, the point is reported rather than dropped with all the groups.
    if (std::isnan(ratios(g, 0))) result.failed_share += 1.0 / model_->count();
    if (std::isnan(ratios(g, 0))) continue;
    result.correction += ratios(g, 0);
    if (g < model_->count()) result.parts[g] += ratios(g, 0);
  }
  if (share < 1)
    result.correction = std::log1p(std::max(std::expm1(result.correction) / share, -1.0));
  result.log_likelihood += result.correction;
}

Integral IndependentMarginal::integrate(const Vector& shared, const Conditional& near,
                                        const RuleChoice& rule, Random random) const {
  const ConditionalPtr fresh =
      rule.surveys ? survey(shared, near, random.child("survey")).conditional : nullptr;
  const auto& known = static_cast<const GroupLayers&>(fresh ? *fresh : near);
  std::vector<GroupFits> layers = known.layers;
  for (size_t l = 0; l < layers.size(); ++l) {
    GroupFits& fits = layers[l];
    if (!known.responses.empty())
      fits.means = std::move(fits.means) + known.responses[l] * (shared - known.shared);
    if (rule.refits)
      fits = refitted(shared, std::move(fits), rule.smooth ? kSmoothMove : kRuleMove, solver_);
  }
  Integral result;
  const Matrix draws = gaussian_ ? by_closed_form(layers[0], rule.draws, random, result)
                                 : by_rule(shared, layers, rule, random, result);
  result.log_likelihood = finite_or_none(result.log_likelihood + sum(result.parts));
  if (rule.draws == 0) return result;
  if (stand_in_ && result.log_likelihood > -kInfinity && random.uniform() <= rule.corrected_share)
    correct(shared, draws.columns(0, 1), rule.corrected_share, result);
  std::vector<Matrix> lifted = model_->lift(shared_columns(shared, rule.draws), draws, solver_);
  result.effects = std::move(lifted[0]);
  result.draw_log_likelihoods = std::move(lifted[1].values());
  return result;
}

Vector IndependentMarginal::centre(const Vector& shared, const Conditional& fitted) const {
  const Matrix means = Matrix::repeat(static_cast<const GroupLayers&>(fitted).layers[0].means);
  return model_->lift(shared_columns(shared, 1), means, solver_)[0].values();
}

double IndependentMarginal::solve_nanoseconds() const {
  return model_->forward() ? model_->forward()->traits().nanoseconds / model_->weight() : 0;
}

double IndependentMarginal::point_nanoseconds() const {
  return model_->nanoseconds() + (stand_in_ ? stand_in_->nanoseconds : solve_nanoseconds());
}

double IndependentMarginal::survey_nanoseconds() const {
  return kTypicalSteps * 3 * kGroupStarts * stencil_size(model_->width()) *
         (model_->nanoseconds() + solve_nanoseconds());
}

double IndependentMarginal::nanoseconds(const RuleChoice& rule) const {
  const size_t width = model_->width();
  const double each = point_nanoseconds() + kNodeNanoseconds * model_->count() * width;
  if (gaussian_) return stencil_size(width) * each;
  const double steps = kTypicalSteps * (rule.surveys ? 3 * kGroupStarts : rule.refits ? 1 : 0);
  return (steps * stencil_size(width) + RandomRule::size(width, rule.level)) * each;
}

double IndependentMarginal::step_nanoseconds(size_t nudges) const {
  const size_t width = model_->width();
  return point_nanoseconds() *
         (2 * kTypicalSteps * stencil_size(width) + (nudges + 1.0) * (2 * width + 1));
}

std::string IndependentMarginal::describe(const RuleChoice& rule) const {
  if (gaussian_) return "closed form";
  return fmt::format("{} nodes for each mode of a group",
                     RandomRule::size(model_->width(), rule.level));
}

}  // namespace retrodict::impl::groups
