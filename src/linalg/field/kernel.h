#pragma once

#include "linalg/field/field_kernels.h"
#include "linalg/field_layout.h"

namespace retrodict::impl {

struct KernelTerm {
  Correlation shape = Correlation::rbf;
  double variance = 1;
  Vector lengths;  ///< one for each coordinate
};

/// A stationary covariance function: a sum of terms, and a variance of each element's own.
struct Kernel {
  std::vector<KernelTerm> terms;
  double nugget = 0;

  double variance() const;
  /// Whether its variances are finite, not negative and not all 0, and its lengths are positive.
  bool is_valid() const;
  std::uint64_t digest() const;
  /// Adds `factor` times the covariances of `point` with each column of `points`, nugget aside.
  void add_covariances(const Vector& point, const Matrix& points, double factor,
                       std::span<double> out) const;
};

/// A rough cost of one term at one pair of points.
inline constexpr double kCovarianceNanoseconds = 1.5;

/// `points` has a row for each coordinate. It finds the regular grid of up to three dimensions that
/// they lie on, if there is one, and moves them exactly onto it.
FieldLayout lay_out(Matrix points);

}  // namespace retrodict::impl
