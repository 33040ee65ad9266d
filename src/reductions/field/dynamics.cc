#include "reductions/field/dynamics.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {
namespace {

/// v += h H⁻¹∇Δ. What that adds to ½ vᵀ H v needs no product with H.
void kick(Trajectory& state, double beta, const Vector& angles) {
  const Particles& particles = state.particles;
  for (size_t k = 0; k < particles.forces.rows(); ++k) {
    const double h = beta * std::tan(angles[k] / 2);
    const std::span<const double> force = particles.forces.row(k),
                                  push = particles.accelerations.row(k);
    const std::span<double> velocity = state.velocities.row(k);
    state.energies[k] += h * (dot(velocity, force) + 0.5 * h * dot(force, push));
    for (size_t i = 0; i < velocity.size(); ++i) velocity[i] += h * push[i];
  }
}

}  // namespace

Trajectory leapfrog(const Reference& reference, Trajectory from, double beta,
                    const Vector& angles) {
  kick(from, beta, angles);
  Matrix offsets = std::move(from.particles.offsets);
  for (size_t k = 0; k < offsets.rows(); ++k) {
    const double cosine = std::cos(angles[k]), sine = std::sin(angles[k]);
    double *offset = offsets.row(k).data(), *velocity = from.velocities.row(k).data();
    for (size_t i = 0; i < offsets.cols(); ++i) {
      const double before = offset[i];
      offset[i] = cosine * before + sine * velocity[i];
      velocity[i] = cosine * velocity[i] - sine * before;
    }
  }
  Trajectory to{reference.at(std::move(offsets), !from.particles.forces.empty()),
                std::move(from.velocities), std::move(from.energies)};
  kick(to, beta, angles);
  to.energies =
      std::move(to.energies) - beta * (to.particles.log_ratios - from.particles.log_ratios);
  return to;
}

Swarm::Swarm(const Reference& reference, size_t count, bool forces, const Random& random)
    : reference_(reference),
      random_(random),
      state_{
          reference.at(reference.draw(count, random.child("start")), forces), {}, Vector(count)} {}

double Swarm::move(double beta, double angle) {
  const size_t count = particles().size();
  Random random = random_.child(moves_++);
  Matrix fresh = reference_.draw(count, random.child("velocity"));
  if (!state_.velocities.empty() && !particles().forces.empty()) {
    const double kept = std::exp(-field_policy::kFriction * angle);
    fresh = std::sqrt(1 - kept * kept) * std::move(fresh) + kept * std::move(state_.velocities);
  }
  state_.velocities = std::move(fresh);
  // Angles that vary let a particle leave a place where the usual one is always refused.
  Vector angles = random.uniforms(count);
  for (double& own : angles) own = angle * std::min(1.0, 0.25 + 2.5 * own);
  const Trajectory proposed = leapfrog(reference_, state_, beta, angles);
  double acceptance = 0;
  for (size_t k = 0; k < count; ++k) {
    const double gain = proposed.energies[k];
    const double probability = std::isnan(gain) ? 0 : std::min(1.0, std::exp(-gain));
    acceptance += probability / count;
    if (random.uniform() < probability) {
      state_.particles.take(k, proposed.particles, k);
      std::ranges::copy(proposed.velocities.row(k), state_.velocities.row(k).data());
    } else {
      for (double& velocity : state_.velocities.row(k)) velocity = -velocity;
    }
  }
  return acceptance;
}

void Swarm::resample(const Indices& chosen) {
  const Particles before = state_.particles;
  for (size_t k = 0; k < chosen.size(); ++k) state_.particles.take(k, before, chosen[k]);
  state_.velocities = {};
}

double adapted_angle(double angle, double acceptance, bool forces) {
  const double wanted =
      forces ? field_policy::kWantedAcceptance : field_policy::kWantedBlindAcceptance;
  return std::min(angle * std::exp(acceptance - wanted), std::numbers::pi / 2);
}

}  // namespace retrodict::impl
