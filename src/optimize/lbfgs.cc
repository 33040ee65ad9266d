#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "optimize/stepper.h"

namespace retrodict::impl {
namespace {

void add_multiple(Vector& to, double factor, const Vector& x) {
  for (size_t i = 0; i < to.size(); ++i) to[i] += factor * x[i];
}

class Lbfgs : public Stepper {
 public:
  Lbfgs(Probe start, Matrix precision_factor, double tolerance)
      : here_(std::move(start)), factor_(std::move(precision_factor)), tolerance_(tolerance) {
    plan_line();
  }

  Status status() const override { return status_; }
  const Probe& here() const override { return here_; }
  double gain_left() const override { return gain_left_; }
  Matrix precision_factor() const override { return factor_; }
  double width() const override { return std::sqrt(stretch_); }

  ProbeRequest ask() const override {
    Vector point = here_.point;
    add_multiple(point, length_, direction_);
    return {std::move(point), false, here_.log_density};
  }

  void tell(Probe probe) override {
    const double gain = probe.log_density - here_.log_density;
    if (probe.has_slope() && gain > 1e-4 * length_ * slope_) {
      const bool levelled = dot(probe.gradient, direction_) < 0.9 * slope_;
      best_trial_ = std::move(probe);
      if (levelled) return finish_line();
      short_of_ = length_;
    } else {
      beyond_ = length_;
    }
    const double at_stake = (beyond_ - short_of_) * slope_;
    const double in_hand = best_trial_.log_density - here_.log_density;
    if (++trials_ == 30 || at_stake < std::max(tolerance_, 0.05 * in_hand)) return finish_line();
    length_ = next_length(gain);
  }

 private:
  struct Pair {
    Vector step, change;  ///< of the point, and of minus the gradient
    double product = 0;
  };
  static constexpr size_t kMemory = 24;

  double next_length(double gain) const {
    if (beyond_ == kInfinity) return 4 * length_;
    if (short_of_ > 0) return 0.5 * (short_of_ + beyond_);
    const double parabola = 0.5 * slope_ * length_ / (slope_ * length_ - gain);
    return length_ * std::clamp(parabola, 0.1, 0.5);
  }

  Vector precondition(const Vector& x) const {
    return factor_.empty() ? x : solve_cholesky(factor_, x);
  }

  /// The two-loop recursion.
  Vector newton_direction() const {
    Vector direction = here_.gradient, shares(pairs_.size());
    for (size_t k = pairs_.size(); k-- > 0;) {
      shares[k] = dot(pairs_[k].step, direction) / pairs_[k].product;
      add_multiple(direction, -shares[k], pairs_[k].change);
    }
    direction = stretch_ * precondition(direction);
    for (size_t k = 0; k < pairs_.size(); ++k) {
      const double back = dot(pairs_[k].change, direction) / pairs_[k].product;
      add_multiple(direction, shares[k] - back, pairs_[k].step);
    }
    return direction;
  }

  void plan_line() {
    direction_ = newton_direction();
    slope_ = dot(direction_, here_.gradient);
    gain_left_ = 0.5 * slope_;
    // The pairs know nothing of directions not yet taken, so the plain gradient must be small too.
    const bool level = 0.5 * dot(here_.gradient, precondition(here_.gradient)) < kNegligibleGain;
    const bool spent = idle_lines_ > 3 || !(slope_ > 0 && slope_ < kInfinity);
    if (level && (spent || gain_left_ <= tolerance_)) {
      status_ = Status::arrived;
    } else if (spent) {
      status_ = Status::stuck;
    }
    length_ = std::min(1.0, reach_ / norm(direction_));
    short_of_ = 0;
    beyond_ = kInfinity;
    trials_ = 0;
    best_trial_ = {};
  }

  void remember(Pair pair) {
    pair.product = dot(pair.step, pair.change);
    const double stretch = pair.product / dot(pair.change, precondition(pair.change));
    if (!(stretch > 0 && stretch < kInfinity)) return;
    stretch_ = stretch;
    if (pairs_.size() == kMemory) pairs_.erase(pairs_.begin());
    pairs_.push_back(std::move(pair));
  }

  void finish_line() {
    if (!best_trial_.has_slope()) {
      idle_lines_ = 4;
      return plan_line();
    }
    idle_lines_ = best_trial_.log_density - here_.log_density > std::max(tolerance_, kIdleGain)
                      ? 0
                      : idle_lines_ + 1;
    Vector step = best_trial_.point - here_.point;
    reach_ = std::max(reach_, 2 * norm(step));
    remember({std::move(step), here_.gradient - best_trial_.gradient});
    here_ = std::move(best_trial_);
    plan_line();
  }

  Probe here_, best_trial_;
  Matrix factor_;
  double tolerance_;
  std::vector<Pair> pairs_;
  Vector direction_;
  double stretch_ = 1, reach_ = 0.25, gain_left_ = kInfinity;
  double slope_ = 0, length_ = 0, short_of_ = 0, beyond_ = kInfinity;
  int trials_ = 0, idle_lines_ = 0;
  Status status_ = Status::climbing;
};

}  // namespace

std::unique_ptr<Stepper> lbfgs(Probe start, Matrix precision_factor, double tolerance) {
  return std::make_unique<Lbfgs>(std::move(start), std::move(precision_factor), tolerance);
}

}  // namespace retrodict::impl
