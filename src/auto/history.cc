#include "auto/history.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/quadratic_map.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

void add_reach(std::span<double> log_reach, const Vector& log_density, size_t count) {
  Matrix both(1, log_reach.size(), Vector(log_reach.begin(), log_reach.end()));
  both.append_rows(Matrix(1, log_density.size(), log_density));
  std::ranges::copy(log_blend(both, {1, static_cast<double>(count)}), log_reach.begin());
}

Vector log_ratios(Vector log_target, const Vector& log_proposal) {
  for (size_t p = 0; p < log_target.size(); ++p) {
    log_target[p] = log_proposal[p] > -kInfinity ? log_target[p] - log_proposal[p] : -kInfinity;
  }
  return log_target;
}

}  // namespace

double History::add_round(const Target& target, const DensityPtr& proposal, size_t count,
                          Random random) {
  const Matrix points = proposal->draw(count, random);
  const Evaluation values = target.evaluate(points);
  const Vector own = proposal->log_density(points);
  Vector reach = own + Vector(count, std::log(count));
  for (const Round& round : rounds_)
    add_reach(reach, round.proposal->log_density(points), round.points.cols());
  if (!rounds_.empty()) add_reach(log_reach_, proposal->log_density(points_), count);
  rounds_.push_back({proposal, points, values.log_likelihood});
  points_.append_columns(points);
  append(log_reach_, reach);
  append(log_likelihood_, values.log_likelihood);
  append(log_prior_, values.log_prior);
  return effective_size(
      normalised_weights(log_ratios(values.log_likelihood + values.log_prior, own)));
}

Pilot History::pilot(double power, const Random& random) const {
  const size_t most = 2000 + 200 * std::min<size_t>(points_.rows(), 50);
  const Vector log_likelihood = power * log_likelihood_;
  const Vector log_prior = power * log_prior_;
  return make_pilot(points_, log_likelihood, log_prior,
                    log_ratios(log_likelihood + log_prior, log_reach_), most, random);
}

History::Curvature History::curvature(const Random& random) const {
  const Vector weights = flattened_weights(log_ratios(log_likelihood_ + log_prior_, log_reach_),
                                           0.05 * points_.cols());
  const Pilot few =
      make_pilot(points_, log_likelihood_, log_prior_, log_each(weights), 2000, random);
  const QuadraticMap curved(few.points, few.weights, few.ess, true);
  const QuadraticMap straight(few.points, few.weights, few.ess, false);
  return {curved.log_jacobian() - straight.log_jacobian(), curved.funnel_gain()};
}

}  // namespace retrodict::impl
