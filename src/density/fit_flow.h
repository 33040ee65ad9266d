#pragma once

#include "density/flow.h"

namespace retrodict::impl {

/// Beyond this a flow is too slow to fit.
inline constexpr size_t kMostFlowDimensions = 200;

struct FlowSettings {
  std::vector<Component> modes;  ///< where there are several: a rough Gaussian for each
  size_t steps = 400;  ///< of Adam; with none, the flow is its quadratic map alone, and very cheap
  size_t layer_pairs = 1;
  const Flow* earlier = nullptr;  ///< to train further, in place of a new flow
};

/// A flow for weighted points, never worse on held-out ones than before its training. `weights`
/// sum to 1, or are empty for equal weights. `log_target` is the log of the density that they
/// stand for, at each, up to a constant. It may be empty, but with it far fewer points are needed.
Flow fit_flow(const Matrix& points, const Vector& weights, const Vector& log_target,
              const FlowSettings& settings, Random random);

}  // namespace retrodict::impl
