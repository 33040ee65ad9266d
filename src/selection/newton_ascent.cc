#include "selection/newton_ascent.h"

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

constexpr double kLeastEfficiency = 0.15;  // below it a reweighting is not believed
constexpr double kSettledEfficiency = 0.6;
constexpr double kNegligibleGain = 2e-4;

class NewtonAscent {
 public:
  NewtonAscent(const TuningBox& box, const Reweighting& sample, Vector start)
      : point(std::move(start)), box_(box), sample_(sample), steps_(point.size(), kDifferenceStep) {
    for (int attempt = 0; attempt < 12 && !choose_differences(); ++attempt) {
    }
    for (int iteration = 0;
         iteration < 10 && follow(newton_step()) > kNegligibleGain && !cut_short_; ++iteration) {
    }
    for (size_t i = 0; i < point.size(); ++i) try_bound(i);
  }

  Vector point;
  bool settled() const {
    return !cut_short_ && here_.efficiency > kSettledEfficiency && here_.log_ratio < 1;
  }
  double noise() const { return noise_; }

 private:
  Reweighting::Change change(const Vector& at) const {
    const CandidatePtr other = box_.at(at);
    return other ? sample_.change(*other, way_) : Reweighting::Change{};
  }

  /// One difference step, or several, towards the middle of the range.
  Vector inwards(size_t i, double count) const {
    return moved(point, i, count * (point[i] < box_.widths[i] / 2 ? steps_[i] : -steps_[i]));
  }

  /// Chooses the way of reweighting, and shrinks each difference step that is not small beside the
  /// evidence's own scale, as in a range far wider than its peak. True if none had to shrink.
  bool choose_differences() {
    std::vector<CandidatePtr> neighbours;
    for (size_t i = 0; i < point.size(); ++i) {
      if (CandidatePtr other = box_.at(inwards(i, 1))) neighbours.push_back(std::move(other));
    }
    way_ = sample_.best_way(neighbours);
    bool all_small = true;
    noise_ = 0;
    for (size_t i = 0; i < point.size(); ++i) {
      const Reweighting::Change one = change(inwards(i, 1));
      const double bend = std::abs(change(inwards(i, 2)).log_ratio - 2 * one.log_ratio);
      if (one.efficiency > 0.995 && bend < 0.01 + 0.05 * std::abs(one.log_ratio)) {
        noise_ += std::abs(1 - one.efficiency) / (2 * bend + 1e-12);
      } else {
        steps_[i] /= 8;
        all_small = false;
      }
    }
    return all_small;
  }

  /// Worked out in units in which each difference step is kDifferenceStep.
  Vector newton_step() const {
    constexpr double kStep = kDifferenceStep;
    const size_t size = point.size();
    Vector centre = point;
    for (size_t i = 0; i < size; ++i)
      centre[i] = std::max(2 * steps_[i], std::min(point[i], box_.widths[i] - steps_[i]));
    const double middle = centre == point ? here_.log_ratio : change(centre).log_ratio;
    Vector above(size);
    Vector slope(size);
    Matrix curvature = Matrix::identity(size);
    for (size_t i = 0; i < size; ++i) {
      const Vector ahead = moved(centre, i, steps_[i]);
      above[i] = change(ahead).log_ratio;
      const double below = change(moved(centre, i, -steps_[i])).log_ratio;
      const bool held = above[i] > below ? point[i] >= box_.widths[i] : point[i] <= 0;
      if (held || !std::isfinite(above[i] + below + middle)) continue;
      slope[i] = (above[i] - below) / (2 * kStep);
      curvature(i, i) = (2 * middle - above[i] - below) / (kStep * kStep);
      for (size_t j = 0; j < i; ++j) {
        if (slope[j] == 0) continue;
        const double both = change(moved(ahead, j, steps_[j])).log_ratio;
        if (std::isfinite(both))
          curvature(i, j) = curvature(j, i) =
              (above[i] + above[j] - both - middle) / (kStep * kStep);
      }
    }
    Vector step = symmetric_spectrum(curvature).map([](double value) {
      return 1 / (std::abs(value) + 1e-8);
    }) * slope;
    const double length = std::max(1.0, norm(step));
    for (size_t i = 0; i < size; ++i) step[i] *= steps_[i] / (kStep * length);
    return step;
  }

  /// Shortens the step until it gains, or lengthens it while it does. Gives the gain.
  double follow(const Vector& step) {
    const Vector from = point;
    const double before = here_.log_ratio;
    const auto gains = [&](double length) {
      const Vector trial = box_.clamped(from + length * step);
      if (trial == point) return false;
      const Reweighting::Change there = change(trial);
      const bool believed = there.efficiency > kLeastEfficiency;
      cut_short_ = cut_short_ || (!believed && length <= 1);
      if (!believed || there.log_ratio <= here_.log_ratio) return false;
      point = trial;
      here_ = there;
      return true;
    };
    int power = 0;
    while (power > -12 && !gains(std::ldexp(1.0, power))) --power;
    while (power >= 0 && gains(std::ldexp(1.0, ++power))) {
    }
    return here_.log_ratio - before;
  }

  /// The evidence often levels off towards a bound, which the climb then never quite reaches.
  void try_bound(size_t i) {
    Vector trial = point;
    trial[i] = point[i] < box_.widths[i] / 2 ? 0 : box_.widths[i];
    // An end that is not valid, such as a scale of 0, is approached instead.
    if (!box_.at(trial)) trial[i] += (trial[i] == 0 ? 0.5 : -0.5) * kAtBound * box_.widths[i];
    const Reweighting::Change there = change(trial);
    if (there.efficiency < kSettledEfficiency ||
        there.log_ratio < here_.log_ratio - kNegligibleLoss)
      return;
    point = trial;
    here_ = there;
  }

  const TuningBox& box_;
  const Reweighting& sample_;
  Vector steps_;
  double noise_ = 0;
  Reweighting::Way way_ = Reweighting::Way::hold_draws;
  Reweighting::Change here_{0, 1};
  bool cut_short_ = false;
};

}  // namespace

Ascent newton_ascent(const TuningBox& box, const Reweighting& sample, Vector start) {
  const NewtonAscent ascent(box, sample, std::move(start));
  return {ascent.point, ascent.settled(), ascent.noise()};
}

}  // namespace retrodict::impl
