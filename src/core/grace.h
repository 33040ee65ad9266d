#pragma once

#include <mutex>
#include <optional>

#include "core/budget.h"

namespace retrodict::impl {

/// A limit for work on what a run has found. It stops a moment after it first sees that the run
/// is out of time or interrupted, so that quick work is still done. It counts no evaluations.
class Grace {
 public:
  Grace(const Budget& run, double seconds)
      : run_(run), seconds_(seconds), limit_({.interrupted = [this] { return poll(), false; }}) {}

  const Budget& limit() const { return limit_; }

 private:
  void poll();

  const Budget& run_;
  double seconds_;
  std::mutex mutex_;
  std::optional<Stopped::Reason> reason_;
  double end_ = kInfinity;  ///< on the run's clock
  Budget limit_;
};

/// A load that is nearly done goes on, so that a run that is stopped at once still has a result.
inline constexpr double kLoadGraceSeconds = 0.4;

// The stages after a run. Together they stay under a second.
inline constexpr double kReductionGraceSeconds = 0.15;  ///< back from a reduced problem
inline constexpr double kSampleGraceSeconds = 0.15;     ///< derived quantities at the whole sample
inline constexpr double kResampleGraceSeconds = 0.25;   ///< or at some draws; and predictions
inline constexpr double kCheckGraceSeconds = 0.15;
inline constexpr double kPlotGraceSeconds = 0.25;

}  // namespace retrodict::impl
