#include "reductions/field/particle_chains.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {

Matrix watched_values(const Particles& particles, const Matrix& fields, const Matrix& quantities) {
  Matrix watched;
  for (size_t k = 0; k < particles.size(); ++k) {
    Vector row{particles.values.log_likelihood[k]};
    for (const Matrix* values : {&fields, &quantities}) {
      const size_t count = std::min(field_policy::kWatchedOfEach, values->cols());
      for (size_t i = 0; i < count; ++i)
        row.push_back((*values)(k, (2 * i + 1) * values->cols() / (2 * count)));
    }
    watched.append_rows(as_row(row));
  }
  return watched;
}

ParticleChains::ParticleChains(const Reference& reference, const AnnealingSchedule& schedule,
                               FieldCollector& collector)
    : reference_(reference),
      collector_(collector),
      steps_(schedule.steps()),
      stride_(std::ceil(steps_to_forget(schedule.angles.back(), schedule.forces))),
      angle_(schedule.angles.back()) {}

void ParticleChains::collect(Chains& chains) {
  const Particles& particles = chains.swarm->particles();
  const Vector& theta = reference_.theta();
  const Matrix fields = reference_.fields(particles.offsets);
  const Matrix quantities =
      reference_.model().quantities.at(theta, fields, particles.values.outputs);
  collector_.add({theta, fields, quantities, particles.values.log_likelihood, chains.weights});
  const Matrix watched = watched_values(particles, fields, quantities);
  if (++chains.length == 1) chains.means = chains.squares = Matrix(watched.rows(), watched.cols());
  for (size_t i = 0; i < watched.values().size(); ++i) {  // Welford's update
    double& mean = chains.means.values()[i];
    const double value = watched.values()[i], gap = value - mean;
    mean += gap / chains.length;
    chains.squares.values()[i] += gap * (value - mean);
  }
}

void ParticleChains::add(Swarm swarm, const Vector& weights) {
  Chains& chains = all_.emplace_back(Chains{std::move(swarm), weights});
  collect(chains);
  if (moves_cheaply() && moving_ * reference_.model().size() < field_policy::kMostMovingValues) {
    moving_ += weights.size();
  } else {
    chains.swarm.reset();
  }
}

void ParticleChains::move_on() {
  for (Chains& chains : all_) {
    if (!chains.swarm) continue;
    for (size_t k = 0; k < stride_; ++k) chains.swarm->move(1, angle_);
    collect(chains);
  }
}

double ParticleChains::ess() const {
  Vector weights, draw_weights;
  Matrix means, variances;
  for (const Chains& chains : all_) {
    for (size_t k = 0; k < chains.weights.size(); ++k) {
      if (!(chains.weights[k] > 0)) continue;
      weights.push_back(chains.length * chains.weights[k]);
      draw_weights.insert(draw_weights.end(), chains.length, chains.weights[k]);
      means.append_rows(chains.means.row_block(k, 1));
      variances.append_rows((1.0 / chains.length) * chains.squares.row_block(k, 1));
    }
  }
  if (weights.empty()) return 0;
  double least = effective_size((1 / sum(draw_weights)) * draw_weights);
  weights = (1 / sum(weights)) * weights;
  for (size_t j = 0; draw_weights.size() > weights.size() && j < means.cols(); ++j) {
    const Vector own = means.column(j);
    const double mean = dot(weights, own);
    double variance = dot(weights, variances.column(j)), error = 0;
    for (size_t k = 0; k < weights.size(); ++k) {
      variance += weights[k] * std::pow(own[k] - mean, 2);
      error += std::pow(weights[k] * (own[k] - mean), 2);
    }
    // A value that differs only by rounding says nothing of the mixing.
    if (variance > 1e-24 * mean * mean) least = std::min(least, variance / error);
  }
  return least;
}

}  // namespace retrodict::impl
