#include "selection/peaks.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace retrodict::impl {
namespace {

constexpr size_t kFirstIntervals = 160;
constexpr double kLeastDip = 0.5;

}  // namespace

Indices separate_peaks(const Vector& heights, double dip) {
  const auto clearly_above = [&](double a, double b) { return a - dip - 1e-6 * std::abs(a) > b; };
  Indices peaks;
  bool rising = true;
  size_t turn = 0;  // the highest point of this rise, or the lowest of this fall
  for (size_t k = 1; k < heights.size(); ++k) {
    const double here = heights[k];
    if (rising ? clearly_above(heights[turn], here) : clearly_above(here, heights[turn])) {
      if (rising) peaks.push_back(turn);
      rising = !rising;
      turn = k;
    } else if (rising ? here > heights[turn] : here < heights[turn]) {
      turn = k;
    }
  }
  if (rising && !heights.empty() && std::isfinite(heights[turn])) peaks.push_back(turn);
  std::ranges::stable_sort(peaks, std::greater(), [&](size_t k) { return heights[k]; });
  return peaks;
}

PeakScan::PeakScan(Curve curve, double width, size_t most_intervals)
    : curve_(std::move(curve)), width_(width) {
  const size_t intervals = std::min(kFirstIntervals, most_intervals) / 2;
  for (size_t k = 0; k <= intervals; ++k) heights_.push_back(curve_(width * k / intervals));
  peaks_ = separate_peaks(heights_, kLeastDip);
  while (!resolved_ && 2 * (heights_.size() - 1) <= most_intervals) {
    const size_t before = peaks_.size();
    halve_intervals();
    peaks_ = separate_peaks(heights_, kLeastDip);
    resolved_ = peaks_.size() <= before + before / 20;
  }
}

void PeakScan::halve_intervals() {
  const Vector known = std::exchange(heights_, Vector(2 * heights_.size() - 1));
  for (size_t k = 0; k < heights_.size(); ++k)
    heights_[k] = k % 2 == 0 ? known[k / 2] : curve_(place_of(k));
}

std::pair<double, double> PeakScan::top_near(size_t index) const {
  constexpr int kHalvings = 12;
  std::pair top{heights_[index], place_of(index)};
  for (int halving = 1; halving <= kHalvings; ++halving) {
    const double step = std::ldexp(place_of(1), -halving);
    for (const double place : {top.second - step, top.second + step}) {
      if (place >= 0 && place <= width_) top = std::max(top, {curve_(place), place});
    }
  }
  return top;
}

Vector PeakScan::rivals_of(double place) const {
  constexpr size_t kMostRefined = 12;
  constexpr size_t kMostRivals = 3;
  constexpr double kCurveError = 3;
  if (peaks_.empty()) return {};
  const double own = curve_(place);
  if (peaks_.size() == 1 && heights_[peaks_[0]] < own + kLeastDip) return {};
  std::vector<std::pair<double, double>> tops;
  for (size_t k = 0; k < std::min(peaks_.size(), kMostRefined); ++k)
    tops.push_back(top_near(peaks_[k]));
  std::ranges::sort(tops, std::greater());
  Vector rivals;
  for (const auto& [height, top] : tops) {
    const bool same = std::abs(top - place) < place_of(1) && height < own + kLeastDip;
    if (!same && height > own - kCurveError && rivals.size() < kMostRivals) rivals.push_back(top);
  }
  return rivals;
}

Vector PeakScan::two_peaks_and_dip() const {
  const auto [left, right] = std::minmax(peaks_[0], peaks_[1]);
  const auto dip = std::min_element(heights_.begin() + left, heights_.begin() + right);
  return {place_of(left), place_of(right), place_of(dip - heights_.begin())};
}

}  // namespace retrodict::impl
