#pragma once

#include <functional>
#include <mutex>

#include "core/matrix.h"

namespace retrodict::impl {

/// The relative error of a simulator's outputs, from a column of them at each of four evenly spaced
/// points that lie very close together. NaN where they do not show it.
double precision_of(const Matrix& outputs);

/// Measures it once for all the candidates.
class OutputPrecision {
 public:
  static constexpr size_t kPoints = 4;
  static constexpr double kSpacing = 1e-6;  ///< of the prior's scale: a smooth model is then a line

  /// `assumed`, unless the outputs that `probe` gives are clearly worse.
  double get(double assumed, const std::function<Matrix()>& probe);

 private:
  std::mutex mutex_;
  double measured_ = kNaN;
  size_t probes_ = 0;
};

}  // namespace retrodict::impl
