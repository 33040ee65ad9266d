#pragma once

// The peaks of a log evidence along one coordinate.

#include <functional>

#include "core/matrix.h"

namespace retrodict::impl {

/// The positions of the peaks that dips of over `dip` set apart, the highest first. An end can be
/// one.
Indices separate_peaks(const Vector& heights, double dip);

/// A curve on [0, width], sampled evenly, and twice as finely for as long as that shows more peaks.
class PeakScan {
 public:
  using Curve = std::function<double(double)>;  ///< never NaN
  PeakScan(Curve curve, double width, size_t most_intervals);

  size_t count() const { return peaks_.size(); }
  /// False where new peaks were still appearing at the finest sampling.
  bool resolved() const { return resolved_; }
  /// The tops of the few peaks that may be higher than the curve at `place`, apart from its own.
  Vector rivals_of(double place) const;
  /// The two highest peaks and the lowest place between them. Needs two peaks.
  Vector two_peaks_and_dip() const;

 private:
  double place_of(size_t index) const { return width_ * index / (heights_.size() - 1); }
  void halve_intervals();
  /// The height and the place.
  std::pair<double, double> top_near(size_t index) const;

  Curve curve_;
  double width_;
  Vector heights_;
  Indices peaks_;
  bool resolved_ = false;
};

}  // namespace retrodict::impl
