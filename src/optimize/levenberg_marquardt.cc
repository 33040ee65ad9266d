#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "optimize/stepper.h"

namespace retrodict::impl {
namespace {

class LevenbergMarquardt : public Stepper {
 public:
  LevenbergMarquardt(Probe start, double radius, double tolerance)
      : radius_(radius), tolerance_(tolerance) {
    move_to(std::move(start));
    plan_step();
  }

  Status status() const override { return status_; }
  const Probe& here() const override { return here_; }
  double gain_left() const override { return gain_left_; }
  ProbeRequest ask() const override { return {trial_, true, here_.log_density}; }
  Matrix precision_factor() const override { return here_.information->least_damped().factor; }

  void tell(Probe probe) override {
    if (!probe.information) probe.log_density = -kInfinity;
    const bool poor = probe.log_density - here_.log_density < 0.5 * promised_;
    const bool bending = poor && probe.information && plan_correction(probe);
    if (probe.log_density > best_trial_.log_density) best_trial_ = std::move(probe);
    if (!bending) finish_step();
  }

 private:
  void move_to(Probe probe) {
    here_ = std::move(probe);
    const Vector whitened = solve_lower(here_.information->least_damped().factor, here_.gradient);
    const double before = gain_left_;
    gain_left_ = 0.5 * dot(whitened, whitened);
    // Near the top, slow progress means that the information is not the curvature.
    if (gain_left_ < 0.5 && gain_left_ > 0.2 * before) ++slow_steps_;
  }

  void plan_step() {
    if (gain_left_ <= tolerance_) {
      status_ = Status::arrived;
      return;
    }
    if (slow_steps_ > 5 || idle_steps_ > 3) {
      status_ = Status::stuck;
      return;
    }
    const Information::Damped damped = here_.information->within(radius_, here_.gradient);
    damping_ = damped.damping;
    step_ = solve_cholesky(damped.factor, here_.gradient);
    promised_ = 0.5 * (dot(here_.gradient, step_) + damping_ * dot(step_, step_));
    trial_ = here_.point + step_;
    best_trial_ = {};
    corrections_ = 0;
  }

  /// A straight step leaves a curved ridge. This plans a way back onto it, at right angles to the
  /// step, and says whether that is likely to save the step.
  bool plan_correction(const Probe& off) {
    if (corrections_ == 2 || off.log_density <= best_trial_.log_density) return false;
    const Matrix factor = off.information->at_least(damping_).factor;
    const Vector free = solve_cholesky(factor, off.gradient);
    const Vector along = solve_cholesky(factor, step_);
    const Vector correction = free - (dot(free, step_) / dot(along, step_)) * along;
    const double gain = 0.5 * dot(off.gradient, correction);
    const bool promising = gain > 0.25 * promised_ && norm(correction) < 0.7 * norm(step_) &&
                           off.log_density + 1.02 * gain > here_.log_density + 0.25 * promised_;
    if (!promising) return false;
    trial_ = off.point + correction;
    ++corrections_;
    return true;
  }

  void finish_step() {
    const double gain = best_trial_.log_density - here_.log_density;
    const double length = norm(step_);
    if (gain > 0.7 * promised_) {
      radius_ = std::max(radius_, (corrections_ == 0 ? 2.5 : 1.5) * length);
    } else if (!(gain > 0.25 * promised_)) {
      radius_ = (gain > 0 ? 0.5 : 0.3) * length;
    }
    const double noise = 1e-15 * std::abs(here_.log_density);
    const bool idle = !(gain > 0.7 * promised_) &&
                      !(std::max(gain, promised_) > std::max({tolerance_, kIdleGain, noise}));
    if (idle || gain < tolerance_ * 1e-3) ++idle_steps_;
    if (!idle && std::max(gain, promised_) > kIdleGain) idle_steps_ = 0;
    if (gain > 0) {
      move_to(std::move(best_trial_));
    } else if (gain_left_ < kNegligibleGain) {
      slow_steps_ += 2;
    }
    plan_step();
  }

  Probe here_, best_trial_;
  Vector step_, trial_;
  double radius_, tolerance_;
  double damping_ = 0, promised_ = 0, gain_left_ = kInfinity;
  int corrections_ = 0, slow_steps_ = 0, idle_steps_ = 0;
  Status status_ = Status::climbing;
};

}  // namespace

std::unique_ptr<Stepper> levenberg_marquardt(Probe start, double radius, double tolerance) {
  return std::make_unique<LevenbergMarquardt>(std::move(start), radius, tolerance);
}

}  // namespace retrodict::impl
