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
    Vector row{particles.values.log_likelihood[k], particles.log_ratios[k]};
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
                               size_t length)
    : reference_(reference),
      length_(length),
      stride_(stride(schedule)),
      angle_(schedule.angles.back()) {}

size_t ParticleChains::stride(const AnnealingSchedule& schedule) {
  return static_cast<size_t>(std::ceil(steps_to_forget(schedule.angles.back(), schedule.forces)));
}

void ParticleChains::run(Swarm& swarm, const Vector& weights, FieldCollector& collector) {
  Matrix means, variances;
  for (size_t draw = 1; draw <= length_; ++draw) {
    for (size_t k = 0; draw > 1 && k < stride_; ++k) swarm.move(1, angle_);
    const Particles& particles = swarm.particles();
    const Vector& theta = reference_.theta();
    const Matrix fields = reference_.fields(particles.offsets);
    const Matrix quantities =
        reference_.model().quantities.at(theta, fields, particles.values.outputs);
    collector.add({theta, fields, quantities, particles.values.log_likelihood, weights});
    const Matrix watched = watched_values(particles, fields, quantities);
    if (draw == 1) means = variances = Matrix(watched.rows(), watched.cols());
    for (size_t i = 0; i < watched.values().size(); ++i) {  // Welford's update
      const double value = watched.values()[i], gap = value - means.values()[i];
      means.values()[i] += gap / draw;
      variances.values()[i] += gap * (value - means.values()[i]) / length_;
    }
  }
  for (size_t k = 0; k < weights.size(); ++k) {
    if (!(weights[k] > 0)) continue;
    weights_.push_back(weights[k]);
    means_.append_rows(means.row_block(k, 1));
    variances_.append_rows(variances.row_block(k, 1));
  }
}

double ParticleChains::ess() const {
  if (weights_.empty()) return 0;
  const Vector weights = (1 / sum(weights_)) * weights_;
  double least = length_ * effective_size(weights);
  for (size_t j = 0; length_ > 1 && j < means_.cols(); ++j) {
    const Vector means = means_.column(j);
    const double mean = dot(weights, means);
    double variance = dot(weights, variances_.column(j)), error = 0;
    for (size_t k = 0; k < weights.size(); ++k) {
      variance += weights[k] * std::pow(means[k] - mean, 2);
      error += std::pow(weights[k] * (means[k] - mean), 2);
    }
    // A value that differs only by rounding says nothing of the mixing.
    if (variance > 1e-24 * mean * mean) least = std::min(least, variance / error);
  }
  return least;
}

}  // namespace retrodict::impl
