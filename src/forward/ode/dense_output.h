#pragma once

// The states within the step that a lane last took.

#include <array>

#include "forward/ode/ode_lanes.h"

namespace retrodict::impl {

/// At one time.
class DenseOutput {
 public:
  template <class Method>
  DenseOutput(Method /*method*/, const OdeLanes& lanes, std::size_t w, double time)
      : w_(w), offset_(time - lanes.began[w]) {
    const double x = offset_ / lanes.taken[w];
#pragma GCC unroll 7
    for (std::size_t j = 0; j < kStages; ++j) weights_[j] = Method::dense_weight(j, x);
  }

  double operator()(const OdeLanes::Element& element) const {
    double slope = 0;
#pragma GCC unroll 7
    for (std::size_t j = 0; j < kStages; ++j) slope += weights_[j] * element.stages[j][w_];
    return element.before[w_] + offset_ * slope;
  }

 private:
  std::size_t w_;
  double offset_;
  std::array<double, kStages> weights_{};
};

}  // namespace retrodict::impl
