#include "reductions/emulator/climb.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "modes/starts.h"

namespace retrodict::impl {
namespace {

// Differences are wide, so that rounded or noisy outputs and small kinks do not spoil them.
constexpr double kFirstStep = 0.01, kWidestStep = 0.1;  // of the prior's scale
constexpr double kStepOverNoise = 3;                    // times the root of the outputs' precision
constexpr double kStepInSds = 0.4;                      // with the other coordinates held
constexpr double kGainLeft =
    0.1;  // for each coordinate: then the peak is well inside the posterior
constexpr double kShrinking = 0.3, kGrowth = 2;
constexpr double kGoodRatio = 0.3, kPoorRatio = 0.05;  // of the gain to what was promised

}  // namespace

Climb::Climb(TargetPtr target, Vector start, double precision, bool fine)
    : target_(std::move(target)),
      trial_(std::move(start)),
      least_step_(std::min(kStepOverNoise * std::sqrt(precision), kWidestStep)),
      radius_(std::sqrt(target_->traits().structure.forward.size())) {
  steps_ = std::max(fine ? 0 : kFirstStep, least_step_) * target_->traits().scale;
  const Indices gaps = fine ? start_gaps(target_->traits()) : Indices();
  for (size_t j = 0; !gaps.empty() && j < trial_.size(); ++j) {
    if (!std::ranges::binary_search(gaps, j)) held_.push_back(j);
  }
}

Matrix Climb::stencil() const {
  Matrix points = Matrix::repeat(trial_, trial_.size() + 1);
  for (size_t j = 0; j < trial_.size(); ++j) points(j, j + 1) += steps_[j];
  return points;
}

void Climb::aim_at(const LocalModel::Peak& peak) {
  trial_ = peak.point;
  // The sides alternate, so that an edge where the model fails does not hide a slope for ever.
  for (size_t j = 0; j < steps_.size(); ++j) {
    const double scale = target_->traits().scale[j];
    steps_[j] = std::copysign(
        std::clamp(kStepInSds * peak.covariance.conditional_sd(j), least_step_ * scale,
                   std::max(kWidestStep / 2, least_step_) * scale),
        -steps_[j]);
  }
}

void Climb::learn(const Matrix& inputs, const Matrix& outputs, const Budget& budget) {
  Vector steps = steps_;
  for (size_t j = 0; j < steps.size(); ++j) {
    if (inputs.column(j + 1) == inputs.column(0)) steps[j] = 0;
  }
  LocalModel model(target_, trial_, outputs, steps);
  const double density = model.profile(budget);
  if (density > best_density_) {
    const double ratio = (density - best_density_) / promise();
    if (best_ && ratio > kGoodRatio) radius_ = std::max(radius_, kGrowth * best_peak_.distance);
    if (best_ && ratio < kPoorRatio) radius_ = best_peak_.distance / kGrowth;
    best_ = std::move(model);
    best_density_ = density;
  } else if (!best_) {
    has_ended_ = true;
    return;
  } else {
    may_watch_ = may_watch_ && !is_watching_;
    if (may_watch_ && density > -kInfinity) {
      const LocalModel::Peak beyond = model.peak(kShrinking * best_peak_.distance, budget);
      is_watching_ = beyond.log_density > best_density_ + kGoodRatio * promise();
      if (is_watching_) return aim_at(beyond);
    }
    radius_ = kShrinking * best_peak_.distance;
    ++rejections_;
  }
  is_watching_ = false;
  best_peak_ = best_->peak(radius_, budget, held_);
  if (!std::exchange(held_, {}).empty()) {
    trial_ = best_peak_.point;
    return;
  }
  aim_at(best_peak_);
  const bool is_held_back = rejections_ == 0 && best_peak_.distance > 0.9 * radius_;
  has_ended_ = promise() < kGainLeft * trial_.size() && !is_held_back;
}

Mode Climb::mode() const {
  Mode mode{.point = best_peak_.point,
            .log_density = has_ended_ ? best_peak_.log_density : best_density_,
            .converged = has_ended_};
  mode.fit(best_peak_.covariance);
  return mode;
}

bool Climb::joins(const Climb& other) const {
  if (target_ != other.target_ || !best_ || !other.best_) return false;
  const double size = trial_.size();
  const double depth = 2 + size / 2;  // in log density, of a posterior's bulk
  return other.promise() < depth && best_peak_.log_density < other.best_peak_.log_density + depth &&
         other.mode().distance(best_peak_.point) < 1 + 1.5 * std::sqrt(size);
}

}  // namespace retrodict::impl
