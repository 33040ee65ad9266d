#pragma once

// The states within the step that a lane last took.

#include <array>

#include "forward/ode/ode_lanes.h"

namespace retrodict::impl {

/// At one time.
template <class Method>
class DenseOutput {
 public:
  DenseOutput(const OdeLanes& lanes, std::size_t w, double time)
      : w_(w), offset_(time - lanes.began[w]) {
    const double x = offset_ / lanes.taken[w];
#pragma GCC unroll 9
    for (std::size_t j = 0; j < Method::kStages; ++j) weights_[j] = Method::dense_weight(j, x);
  }

  double operator()(const OdeLanes::Element& element) const {
    double slope = 0;
#pragma GCC unroll 9
    for (std::size_t j = 0; j < Method::kStages; ++j) slope += weights_[j] * element.stages[j][w_];
    return element.before[w_] + offset_ * slope;
  }

 private:
  std::size_t w_;
  double offset_;
  std::array<double, Method::kStages> weights_{};
};

}  // namespace retrodict::impl
