#include "reductions/field/reference.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "linalg/blocked.h"
#include "reductions/field/policy.h"

namespace retrodict::impl {

void Particles::take(size_t place, const Particles& others, size_t which) {
  const auto copy = [&](const Matrix& from, Matrix& to) {
    if (!from.empty()) std::ranges::copy(from.row(which), to.row(place).data());
  };
  copy(others.offsets, offsets);
  copy(others.values.outputs, values.outputs);
  copy(others.forces, forces);
  copy(others.accelerations, accelerations);
  values.log_likelihood[place] = others.values.log_likelihood[which];
  log_ratios[place] = others.log_ratios[which];
}

Reference::Reference(const FieldModel& model, const FieldFit& fit)
    : model_(&model),
      theta_(fit.theta),
      prior_(fit.prior),
      offset_(fit.offset),
      pull_(fit.pull),
      conditional_(fit.conditional) {}

Matrix Reference::draw(size_t count, const Random& random) const {
  return factor_ ? Random(random).normals(count, offset_.size())
                 : conditional_->draw(count, random);
}

Matrix Reference::displacements(const Matrix& offsets) const {
  return factor_ ? triangular_product(offsets, *factor_, true) : offsets;
}

Matrix Reference::about_centre(Matrix displacements) const {
  const Vector centre = prior_.mean + offset_;
  for (size_t k = 0; k < displacements.rows(); ++k) {
    for (size_t i = 0; i < centre.size(); ++i) displacements(k, i) += centre[i];
  }
  return displacements;
}

Matrix Reference::fields(const Matrix& offsets) const {
  return about_centre(displacements(offsets));
}

void Reference::whiten(double moves) {
  constexpr double kJitter = 1e-12;  // of the largest variance: a smooth field's H⁻¹ is singular
  constexpr double kSurely = 1.7;    // since the costs are rough
  const size_t size = offset_.size(), piece = fields_at_once(size);
  // A move takes a draw and a product with H⁻¹, which cost about the same.
  const double product = conditional_->nanoseconds().draw;
  const double saving = 2 * (product - kSurely * kBlockedFlopNanoseconds * size * size);
  if (size > field_policy::kMostWhitened || moves * saving < size * product) return;
  Matrix factor(size, size);
  for (size_t first = 0; first < size; first += piece) {
    Matrix units(std::min(piece, size - first), size);
    for (size_t k = 0; k < units.rows(); ++k) units(k, first + k) = 1;
    std::ranges::copy(conditional_->multiply(units).values(), factor.row(first).data());
  }
  const double jitter = kJitter * largest(diagonal(factor));
  for (size_t i = 0; i < size; ++i) factor(i, i) += jitter;
  if (blocked_cholesky(factor)) factor_ = std::make_shared<const Matrix>(std::move(factor));
}

Particles Reference::with_forces(const Matrix& offsets, bool forces) const {
  Particles found{{}, model_->likelihood.evaluate(theta_, about_centre(offsets), forces)};
  tally.runs += offsets.rows();
  tally.failed += found.values.failed;
  if (found.values.failed > 0) tally.cause = found.values.cause;
  const LinearMap& root = conditional_->root;
  const Matrix seen = root.apply(offsets);
  const double constant = -0.5 * (dot(pull_, offset_) + conditional_->log_determinant());
  for (size_t k = 0; k < offsets.rows(); ++k) {
    found.log_ratios.push_back(found.values.log_likelihood[k] - dot(pull_, offsets.row(k)) +
                               0.5 * dot(seen.row(k), seen.row(k)) + constant);
  }
  if (!forces) return found;
  found.forces = std::exchange(found.values.gradient, {}) + root.apply_transposed(seen);
  for (size_t k = 0; k < found.size(); ++k) {
    const bool works = std::isfinite(found.log_ratios[k]);
    for (size_t i = 0; i < pull_.size(); ++i)
      found.forces(k, i) = works ? found.forces(k, i) - pull_[i] : 0;
  }
  return found;
}

Particles Reference::at(Matrix offsets, bool forces) const {
  Particles found = with_forces(displacements(offsets), forces);
  found.offsets = std::move(offsets);
  if (!forces) return found;
  if (factor_) found.forces = triangular_product(found.forces, *factor_, false);
  found.accelerations = factor_ ? found.forces : conditional_->multiply(found.forces);
  return found;
}

Reference::Averages Reference::averages(size_t count, const Random& random) const {
  constexpr size_t kMostKeptValues = 20'000'000;
  const size_t piece = fields_at_once(offset_.size());
  Averages found{0, Vector(offset_.size())};
  for (size_t done = 0; done < count; done += piece) {
    Matrix offsets = conditional_->draw(std::min(piece, count - done) / 2, random.child(done));
    offsets.append_rows(-1.0 * offsets);
    if (found.fields.values().size() < kMostKeptValues) found.fields.append_rows(fields(offsets));
    const Particles particles = with_forces(offsets, true);
    found.log_ratio += sum(particles.log_ratios) / count;
    for (size_t k = 0; k < particles.size(); ++k)
      found.force = std::move(found.force) + (1.0 / count) * row_of(particles.forces, k);
  }
  return found;
}

// The mean of Δ is a lower bound on the log evidence. With the same random numbers each time, a
// step stands only if it raises that bound.
void Reference::refine(const Random& random, bool thrifty) {
  assert(!factor_);
  constexpr double kLeastGain = 0.1, kLeastShrinkage = 0.1;
  const size_t count = thrifty || model_->whole->forward ? field_policy::kFewRefiningDraws
                                                         : field_policy::kRefiningDraws;
  Averages here = averages(count, random);
  double share = 1;
  for (size_t k = 0; k < field_policy::kRefinements && std::isfinite(here.log_ratio); ++k) {
    Reference next = *this;
    if (const auto root = model_->likelihood.average_root(theta_, here.fields))
      next.conditional_ = prior_.covariance->given(*root);
    if (!next.conditional_) return;
    const LinearMap& root = next.conditional_->root;
    const Vector spread = prior_.covariance->multiply(here.force);
    const Vector pull =
        share *
        (here.force - root.apply_transposed(next.conditional_->weights(root.apply(spread))));
    const Vector step = prior_.covariance->multiply(pull);
    if (0.5 * dot(here.force, step) < kLeastGain) return;
    next.pull_ = pull_ + pull;
    next.offset_ = offset_ + step;
    Averages there = next.averages(count, random);
    tally = next.tally;
    if (there.log_ratio > here.log_ratio) {
      *this = std::move(next);
      here = std::move(there);
    } else {
      // To where the slope along the step would vanish, if it fell evenly.
      const double slope = dot(here.force, step), drop = slope - dot(there.force, step);
      share *= drop > 2 * slope ? std::max(slope / drop, kLeastShrinkage) : 0.5;
    }
  }
}

}  // namespace retrodict::impl
