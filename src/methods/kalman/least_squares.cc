#include "methods/kalman/least_squares.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "methods/ensemble.h"

namespace retrodict::impl {
namespace {

Vector log_standard_normal(const Matrix& scores) {
  Vector values = squared_lengths(scores);
  for (double& value : values) value = -0.5 * (value + scores.rows() * kLogTwoPi);
  return values;
}

/// A density over the prior's normal scores, seen in the target's coordinates.
class ScoreDensity : public Density {
 public:
  ScoreDensity(TargetPtr target, std::shared_ptr<const Density> over_scores)
      : target_(std::move(target)), over_scores_(std::move(over_scores)) {}
  size_t dimension() const override { return target_->dimension(); }
  Matrix draw(size_t count, Random& random) const override {
    return target_->from_normal(over_scores_->draw(count, random));
  }
  Vector log_density(const Matrix& points) const override {
    const Matrix scores = target_->to_normal(points);
    // The map's Jacobian is the ratio of the prior's densities on its two sides.
    Vector values = over_scores_->log_density(scores) - log_standard_normal(scores) +
                    target_->log_prior(points);
    std::ranges::replace_if(values, [](double v) { return !std::isfinite(v); }, -kInfinity);
    return values;
  }

 private:
  TargetPtr target_;
  std::shared_ptr<const Density> over_scores_;
};

/// Σ weights·values, in which a failed point with no weight does not count.
double centre_of(std::span<const double> values, const Vector& weights) {
  double total = 0;
  for (size_t j = 0; j < values.size(); ++j) total += weights[j] > 0 ? weights[j] * values[j] : 0;
  return total;
}

/// The R of residuals = Q R, found a block of rows at a time, where that saves much.
Matrix compressed(const Matrix& residuals, const Budget& budget) {
  const size_t block = std::max<size_t>(8 * residuals.cols(), 2048);
  if (residuals.rows() <= block || !all_finite(residuals.values())) return residuals;
  Matrix upper;
  for (size_t first = 0; first < residuals.rows(); first += block) {
    budget.require(0);
    upper.append_rows(residuals.row_block(first, std::min(block, residuals.rows() - first)));
    upper = qr_factor(upper);
  }
  return upper;
}

}  // namespace

size_t LeastSquares::data_count() const {
  return target_->traits().residual_count + (target_->traits().fixed_noise ? 0 : 1);
}

bool LeastSquares::serves(const Target& target) {
  return target.traits().gaussian_noise && target.traits().proper &&
         target.traits().structure.penalised.empty();
}

LeastSquares::LeastSquares(TargetPtr target, std::string_view method, const Budget& budget)
    : target_(std::move(target)), budget_(budget) {
  if (!target_->traits().gaussian_noise) {
    throw InputError(fmt::format(
        "{} needs a likelihood with Gaussian noise, and this one is of another kind; use --method "
        "gmvi, which needs no derivatives either, or auto",
        method));
  }
  if (!target_->traits().structure.penalised.empty()) {
    throw InputError(fmt::format(
        "{} needs a prior that maps onto a standard normal, so it cannot take a [penalty]; use "
        "--method auto, laplace or vi",
        method));
  }
  if (!target_->traits().proper) {
    throw InputError(fmt::format(
        "{} starts from the prior, so it cannot take flat(); give a proper prior, or use --method "
        "laplace, vi or nuts",
        method));
  }
}

Vector LeastSquares::start() const {
  if (const std::optional<Vector>& given = target_->traits().start) {
    Vector scores = target_->to_normal(Matrix::repeat(*given)).values();
    if (all_finite(scores)) return scores;
  }
  return Vector(dimension());
}

std::vector<Component> LeastSquares::starting_mixture(size_t count, Random random) const {
  Matrix means = matched_normals(dimension(), count, random);
  if (count == 1 || target_->traits().start) means.set_column(0, start());
  std::vector<Component> components;
  components.reserve(count);
  for (size_t k = 0; k < count; ++k) {
    components.push_back({1.0 / count, means.column(k), Covariance::identity(dimension())});
  }
  return components;
}

Evaluation LeastSquares::evaluate(const Matrix& scores) const {
  constexpr double kHopeless = -1e100;  // products of such residuals would overflow
  Evaluation found = target_->evaluate(target_->from_normal(scores), Target::Extra::residuals);
  found.log_prior = log_standard_normal(scores);
  for (double& value : found.log_likelihood) value = value < kHopeless ? -kInfinity : value;
  return found;
}

Matrix LeastSquares::data_rows(const Evaluation& found, const Vector& centre_weights,
                               double spread_weight) const {
  Matrix rows = compressed(found.residuals, budget_);
  if (target_->traits().fixed_noise || rows.empty()) return rows;
  const double n = found.residuals.rows();
  Vector log_scale = (-1 / n) * (found.log_likelihood + 0.5 * squared_lengths(rows));
  const double centre_scale = centre_of(log_scale, centre_weights);
  Vector ratios(log_scale.size());
  for (size_t j = 0; j < ratios.size(); ++j) ratios[j] = std::exp(log_scale[j] -= centre_scale);

  Vector centre(rows.rows());
  for (size_t r = 0; r < rows.rows(); ++r) {
    for (size_t j = 0; j < ratios.size(); ++j) rows(r, j) *= ratios[j];
    centre[r] = centre_of(rows.row(r), centre_weights);
  }
  double spread = 0;
  for (double distance : squared_lengths(shifted(rows, -1.0 * centre))) {
    if (std::isfinite(distance)) spread += spread_weight * distance;
  }
  // At the posterior the spread adds at most one for each parameter; a wide start adds far more.
  const double squares = dot(centre, centre) + std::min<double>(spread, dimension());
  const double best_shift = 0.5 * std::log(std::max(squares / n, 1e-12));
  const double curvature = std::abs(best_shift) < 1e-6 ? 2 * n : (squares - n) / best_shift;
  for (double& value : log_scale) value = std::sqrt(curvature) * (value - best_shift);
  rows.append_rows(Matrix(1, log_scale.size(), log_scale));
  return rows;
}

void LeastSquares::conclude(Approximation& answer, std::vector<Component> components,
                            const Context& context) const {
  if (target_->traits().normal_prior) {
    const Vector origin = target_->from_normal(Matrix(dimension(), 1)).values();
    const Matrix map = shifted(target_->from_normal(Matrix::identity(dimension())), -1.0 * origin);
    for (Component& component : components) {
      component.mean = origin + map * component.mean;
      component.covariance =
          Covariance::from_factor(lower_factor(map * component.covariance.factor()));
    }
    answer.set_mixture(components, context);
    return;
  }
  answer.set_mixture(components, context);
  answer.notes.fit = describe_fit(components, "the prior's normal scores");
  answer.points = target_->from_normal(answer.points);
  answer.density = std::make_shared<ScoreDensity>(target_, answer.density);
  answer.widened = std::make_shared<ScoreDensity>(target_, answer.widened);
}

Vector potentials(const Evaluation& found) {
  return -1.0 * (found.log_likelihood + found.log_prior);
}

}  // namespace retrodict::impl
